import { explain } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import { clip, fence, paragraphs } from "../core/text.ts";
import { readVote } from "./votes.ts";

/** One seat's conversation. It remembers what it was told, so it is sent only what is new. */
export interface Debater {
  name: string;
  stance?: string;
  say(text: string): Promise<string>;
}

export interface DebateTurn {
  seat: string;
  answer?: string;
  vote?: string;
  error?: string;
}

export interface Debate {
  /** Each round's turns. A seat that failed takes no further part. */
  rounds: DebateTurn[][];
  ending: "converged" | "stalled" | "unresolved" | "out_of_budget" | "quorum_lost";
}

export interface DebateOptions {
  question: string;
  wantsVote: boolean;
  rounds: number;
  quorum: number;
  /** Whether the time or tokens for another round are gone. */
  isOutOfBudget(): boolean;
}

/** The limit for all the other seats' answers in one message. */
const MAX_QUOTED_CHARS = 12_000;

/** In the first round the seats answer independently. In later rounds each is shown the others' answers. */
export async function debate(speakers: Debater[], options: DebateOptions): Promise<Debate> {
  const rounds: DebateTurn[][] = [];
  for (let active = speakers; ; ) {
    const last = rounds.at(-1);
    const message = (speaker: Debater): string =>
      paragraphs(
        last ? prompt("panel#others", { answers: quoteOthers(speaker, last, speakers) }) : options.question,
        speaker.stance && prompt("panel#stance", { stance: speaker.stance }),
        options.wantsVote && prompt("panel#vote"),
      );
    const turns = await Promise.all(active.map((speaker) => takeTurn(speaker, message(speaker))));
    rounds.push(turns);
    active = active.filter((_, index) => !turns[index]?.error);
    const ending = decideEnding(turns, last, rounds.length, options);
    if (ending) return { rounds, ending };
  }
}

export async function takeTurn(speaker: Debater, message: string): Promise<DebateTurn> {
  try {
    const answer = await speaker.say(message);
    return { seat: speaker.name, answer, vote: readVote(answer) };
  } catch (error) {
    return { seat: speaker.name, error: explain(error) };
  }
}

/** Answers as data, under labels that do not say whose they are. */
export function quoteAnswers(answers: [label: string, text: string][]): string {
  return paragraphs(
    ...answers.map(([label, text]) => `${label}:\n${fence(clip(text, MAX_QUOTED_CHARS / answers.length))}`),
  );
}

function quoteOthers(listener: Debater, turns: DebateTurn[], speakers: Debater[]): string {
  const numberOf = (seat: string): number => speakers.findIndex(({ name }) => name === seat) + 1;
  const others = turns.filter(({ seat, answer }) => seat !== listener.name && answer !== undefined);
  return quoteAnswers(
    others.map(({ seat, answer = "" }) => [prompt("panel#seat", { number: numberOf(seat) }), answer]),
  );
}

function decideEnding(
  turns: DebateTurn[],
  last: DebateTurn[] | undefined,
  round: number,
  options: DebateOptions,
): Debate["ending"] | undefined {
  const answered = turns.filter((turn) => !turn.error);
  const votes = new Set(answered.map((turn) => turn.vote));
  const isOutOfBudget = options.isOutOfBudget();
  if (isOutOfBudget && answered.length < turns.length) return "out_of_budget";
  if (answered.length < options.quorum) return "quorum_lost";
  if (votes.size === 1 && !votes.has(undefined)) return "converged";
  if (last && answered.every(({ seat, vote }) => last.find((turn) => turn.seat === seat)?.vote === vote))
    return "stalled";
  if (round >= options.rounds) return "unresolved";
  return isOutOfBudget ? "out_of_budget" : undefined;
}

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

export interface Motion {
  question: string;
  wantsVote: boolean;
  rounds: number;
  quorum: number;
  /** Whether the time or tokens for another round are gone. */
  isSpent(): boolean;
}

/** What the answers of all the other seats may take of one message. */
const HEARD_CHARS = 12_000;

/** A first round in which no seat hears another, and then rounds in which each hears the rest. */
export async function debate(speakers: Debater[], motion: Motion): Promise<Debate> {
  const rounds: DebateTurn[][] = [];
  for (let present = speakers; ; ) {
    const last = rounds.at(-1);
    const turns = await Promise.all(
      present.map((speaker) =>
        takeTurn(
          speaker,
          paragraphs(
            last ? prompt("panel#others", { answers: heardBy(speaker, last, speakers) }) : motion.question,
            speaker.stance && prompt("panel#stance", { stance: speaker.stance }),
            motion.wantsVote && prompt("panel#vote"),
          ),
        ),
      ),
    );
    rounds.push(turns);
    present = present.filter((_, index) => !turns[index]?.error);
    const ending = endingOf(turns, last, rounds.length, motion);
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
  return paragraphs(...answers.map(([label, text]) => `${label}:\n${fence(clip(text, HEARD_CHARS / answers.length))}`));
}

function heardBy(listener: Debater, turns: DebateTurn[], speakers: Debater[]): string {
  const numberOf = (seat: string): number => speakers.findIndex(({ name }) => name === seat) + 1;
  const others = turns.filter(({ seat, answer }) => seat !== listener.name && answer !== undefined);
  return quoteAnswers(
    others.map(({ seat, answer = "" }) => [prompt("panel#seat", { number: numberOf(seat) }), answer]),
  );
}

function endingOf(
  turns: DebateTurn[],
  last: DebateTurn[] | undefined,
  round: number,
  motion: Motion,
): Debate["ending"] | undefined {
  const answered = turns.filter((turn) => !turn.error);
  const votes = new Set(answered.map((turn) => turn.vote));
  const isSpent = motion.isSpent();
  if (isSpent && answered.length < turns.length) return "out_of_budget";
  if (answered.length < motion.quorum) return "quorum_lost";
  if (votes.size === 1 && !votes.has(undefined)) return "converged";
  if (last && answered.every(({ seat, vote }) => last.find((turn) => turn.seat === seat)?.vote === vote))
    return "stalled";
  if (round >= motion.rounds) return "unresolved";
  return isSpent ? "out_of_budget" : undefined;
}

import type { Lane } from "../../config/lanes.ts";
import type { Strategy } from "../../config/schema.ts";
import type { ModelIdentity } from "../../core/chat.ts";
import { explain, PawlError } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import { identify, independence } from "../../models/identity.ts";
import { type Debater, quoteAnswers, takeTurn } from "../../review/debate.ts";
import {
  type BordaResult,
  borda,
  type Decision,
  decide,
  labelOf,
  quorumOf,
  type Rules,
  readOrder,
  shuffledFor,
} from "../../review/votes.ts";
import { resolveSeatLane, type Seat } from "../../run/lanes/seats.ts";
import type { RunContext } from "../../run/record.ts";

export interface SeatReport {
  seat: string;
  model?: string;
  family: string;
  weight: number;
  verdict?: string;
  answer?: string;
  error?: string;
}

export interface Conclusion extends Partial<Pick<Decision, "tally" | "dissent"> & BordaResult> {
  outcome: Decision["outcome"] | "answers" | "ranked";
  /** The winning vote, or under `rank` the winning seat. */
  verdict: string | null;
}

type PanelRules = Omit<Rules, "strategy"> & { strategy: Strategy };

export async function conclude(
  seats: SeatReport[],
  speakers: Debater[],
  rules: PanelRules,
  seed: string,
): Promise<Conclusion> {
  const { strategy } = rules;
  if (strategy !== "all" && strategy !== "rank") {
    const ballots = seats.map((seat) => ({ ...seat, vote: seat.verdict }));
    const { verdict = null, ...decision } = decide(ballots, { ...rules, strategy });
    return { ...decision, verdict };
  }
  const answers = new Map(seats.flatMap(({ seat, answer }) => (answer === undefined ? [] : [[seat, answer]])));
  const quorum = quorumOf(seats.length, rules.quorum);
  if (answers.size < Math.max(quorum, strategy === "rank" ? 3 : 1)) return { outcome: "no_quorum", verdict: null };
  return strategy === "all" ? { outcome: "answers", verdict: null } : rank(answers, speakers, quorum, seed);
}

async function rank(
  answers: Map<string, string>,
  speakers: Debater[],
  quorum: number,
  seed: string,
): Promise<Conclusion> {
  const names = [...answers.keys()];
  const asked = speakers
    .filter(({ name }) => answers.has(name))
    .map(async (speaker) => {
      const shown = shuffledFor(speaker.name, names, seed);
      const quoted = quoteAnswers(shown.map((seat, index) => [labelOf(index), answers.get(seat) ?? ""]));
      const { vote } = await takeTurn(speaker, prompt("panel#rank", { answers: quoted }));
      return readOrder(vote, shown);
    });
  const orders = (await Promise.all(asked)).filter((order) => order !== undefined);
  if (orders.length < quorum) return { outcome: "no_quorum", verdict: null };
  const counted = borda(orders, names);
  const [first, second] = counted.ranking;
  if (!first || first.score === second?.score) return { outcome: "tie", verdict: null, ...counted };
  return { outcome: "ranked", verdict: first.seat, ...counted };
}

export interface Synthesis {
  text: string;
  judge: string;
  /** Whether the judge's own answer was among those that it weighed. */
  judgeTookPart: boolean;
}

const isAmong = (judge: ModelIdentity, seats: ModelIdentity[]): boolean => independence(seats, [judge]) === "self";

export async function chooseJudge(
  run: RunContext,
  seats: Seat[],
  request: { judge?: string; independentJudge: boolean },
): Promise<Lane | undefined> {
  if (!request.judge) return undefined;
  const judge = resolveSeatLane(run.config, request.judge);
  if (!request.independentJudge) return judge;
  const identifyLane = async (lane: Lane): Promise<ModelIdentity> => {
    const facts = run.model(lane).facts(run.signal);
    return (await facts.catch(() => undefined))?.identity ?? identify(lane.model);
  };
  if (!isAmong(await identifyLane(judge), await Promise.all(seats.map(({ lane }) => identifyLane(lane))))) return judge;
  const fix = "Name another judge, or drop --independent-judge.";
  throw new PawlError(`The judge ${request.judge} also has a seat.`, fix);
}

/** Undefined if the judge fails: the answers are still returned. */
export async function synthesise(
  run: RunContext,
  judge: Lane,
  question: string,
  seats: SeatReport[],
): Promise<Synthesis | undefined> {
  const answered = seats.filter((seat) => seat.answer !== undefined);
  const answers = quoteAnswers(
    answered.map(({ answer = "" }, index) => [prompt("panel#seat", { number: index + 1 }), answer]),
  );
  const content = prompt("panel#synthesis", { question, answers });
  try {
    const { text, model } = await run.model(judge).chat({ messages: [{ role: "user", content }], signal: run.signal });
    const seated = answered.map((seat) => identify(seat.model));
    return { text, judge: model.name, judgeTookPart: isAmong(model, seated) };
  } catch (error) {
    run.emit({ type: "warning", text: `There is no synthesis: ${explain(error)}` });
    return undefined;
  }
}

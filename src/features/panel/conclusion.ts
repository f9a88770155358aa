import type { Strategy } from "../../config/sections/panel.ts";
import { prompt } from "../../core/prompts.ts";
import { type Debater, quoteAnswers, takeTurn } from "../../review/debate.ts";
import { borda, labelOf, readOrder, type Standings, shuffledFor } from "../../review/rank.ts";
import { type Decision, decide, quorumOf, type Rules } from "../../review/strategies.ts";

export interface SeatReport {
  seat: string;
  model?: string;
  family: string;
  weight: number;
  verdict?: string;
  answer?: string;
  error?: string;
}

export interface Conclusion extends Partial<Pick<Decision, "tally" | "dissent"> & Standings> {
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
    const { verdict = null, ...decision } = decide(
      seats.map((seat) => ({ ...seat, vote: seat.verdict })),
      { ...rules, strategy },
    );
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
  const standings = borda(orders, names);
  const [first, second] = standings.ranking;
  return {
    ...(first && first.score !== second?.score
      ? { outcome: "ranked", verdict: first.seat }
      : { outcome: "tie", verdict: null }),
    ...standings,
  };
}

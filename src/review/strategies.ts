import type { Strategy } from "../config/schema.ts";

export interface Ballot {
  seat: string;
  family: string;
  weight: number;
  /** Undefined if the seat failed, or gave no vote that could be read. It still counts as a seat. */
  vote?: string;
}

export interface Decision {
  outcome:
    | "unanimous"
    | "split"
    | "majority"
    | "no_majority"
    | "plurality"
    | "tie"
    | "agreed"
    | "escalate"
    | "no_quorum";
  verdict?: string;
  /** The weight behind each vote, heaviest first. */
  tally: { vote: string; weight: number }[];
  /** The seats that voted for something other than the verdict, or than the leading vote. */
  dissent: string[];
}

export interface Rules {
  strategy: VotingStrategy;
  /** The fewest votes on which anything is decided. */
  quorum?: number;
  /** The seats of one family share one vote, since they tend to share their mistakes. */
  discountFamilies?: boolean;
}

export type VotingStrategy = Exclude<Strategy, "all" | "rank">;

type Count = (tally: Decision["tally"], ballots: Ballot[]) => Pick<Decision, "outcome" | "verdict">;

/** Discounted weights are fractions, whose sums are not exact. */
const exceeds = (one: number, other: number): boolean => one - other > 1e-9;

const majority: Count = ([top], ballots) => {
  const half = ballots.reduce((sum, ballot) => sum + ballot.weight, 0) / 2;
  return top && exceeds(top.weight, half) ? { outcome: "majority", verdict: top.vote } : { outcome: "no_majority" };
};

/** The vote of the first seat, if every other cast it too. */
const withFirst = ([first, ...others]: Ballot[]): string | undefined =>
  others.every(({ vote }) => vote === first?.vote) ? first?.vote : undefined;

const COUNTS: Record<VotingStrategy, Count> = {
  majority,
  weighted: majority,
  unanimous: (_, ballots) =>
    withFirst(ballots) ? { outcome: "unanimous", verdict: withFirst(ballots) } : { outcome: "split" },
  plurality: ([top, next]) =>
    top && exceeds(top.weight, next?.weight ?? 0) ? { outcome: "plurality", verdict: top.vote } : { outcome: "tie" },
  counterweights: (_, ballots) =>
    withFirst(ballots) ? { outcome: "agreed", verdict: withFirst(ballots) } : { outcome: "escalate" },
};

export const quorumOf = (seats: number, asked: number | undefined): number => asked ?? Math.min(2, seats);

/** Under `counterweights`, the first seat proposes. */
export function decide(ballots: Ballot[], { strategy, quorum, discountFamilies }: Rules): Decision {
  const weighed = ballots.map((ballot) => {
    const kin = discountFamilies ? ballots.filter(({ family }) => family === ballot.family).length : 1;
    return { ...ballot, weight: (strategy === "weighted" ? ballot.weight : 1) / kin };
  });
  const weights = new Map<string, number>();
  for (const { vote, weight } of weighed) if (vote) weights.set(vote, (weights.get(vote) ?? 0) + weight);
  const tally = [...weights].map(([vote, weight]) => ({ vote, weight })).sort((a, b) => b.weight - a.weight);

  const cast = ballots.filter((ballot) => ballot.vote);
  const leading = strategy === "counterweights" ? ballots[0]?.vote : tally[0]?.vote;
  const dissent = cast.filter((ballot) => ballot.vote !== leading).map((ballot) => ballot.seat);
  if (cast.length < quorumOf(ballots.length, quorum)) return { outcome: "no_quorum", tally, dissent };
  return { ...COUNTS[strategy](tally, weighed), tally, dissent };
}

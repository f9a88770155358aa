// Reads the votes of a panel's seats, and counts them.
import type { Strategy } from "../config/schema.ts";
import { sha256 } from "../core/digest.ts";
import { sum } from "../core/statistics.ts";

const VERDICT_LINE = /^[\s*_#-]{0,12}verdict[\s*_]{0,6}:(.{1,200})$/gim;
const VERDICT_FIELD = /"verdict"\s{0,9}:\s{0,9}(?:"([^"\n]{1,200})"|(true|false|-?\d{1,20}))/gi;

/** A reply's vote: its last `VERDICT:` line or JSON verdict, in a form in which equal votes are equal. */
export function readVote(reply: string): string | undefined {
  const votes = [...reply.matchAll(VERDICT_LINE), ...reply.matchAll(VERDICT_FIELD)];
  const [, text, literal] = votes.sort((a, b) => a.index - b.index).at(-1) ?? [];
  const vote = (text ?? literal ?? "")
    .toLowerCase()
    .replace(/^[\s*_`"']+|[\s*_`"'.!]+$/g, "")
    .replace(/\s+/g, " ");
  // A seat that copies the instruction's placeholder has not voted.
  return vote === "" || /^<.*>$/.test(vote) ? undefined : vote;
}

interface Ballot {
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

type VotingStrategy = Exclude<Strategy, "all" | "rank">;

type Count = (tally: Decision["tally"], ballots: Ballot[]) => Pick<Decision, "outcome" | "verdict">;

/** Discounted weights are fractions, whose sums are not exact. */
const exceeds = (one: number, other: number): boolean => one - other > 1e-9;

const majority: Count = ([top], ballots) => {
  const half = sum(ballots.map(({ weight }) => weight)) / 2;
  return top && exceeds(top.weight, half) ? { outcome: "majority", verdict: top.vote } : { outcome: "no_majority" };
};

/** The vote of the first seat, if every other cast it too. */
const commonVote = ([first, ...others]: Ballot[]): string | undefined =>
  others.every(({ vote }) => vote === first?.vote) ? first?.vote : undefined;

const COUNTS: Record<VotingStrategy, Count> = {
  majority,
  weighted: majority,
  unanimous: (_, ballots) =>
    commonVote(ballots) ? { outcome: "unanimous", verdict: commonVote(ballots) } : { outcome: "split" },
  plurality: ([top, next]) =>
    top && exceeds(top.weight, next?.weight ?? 0) ? { outcome: "plurality", verdict: top.vote } : { outcome: "tie" },
  counterweights: (_, ballots) =>
    commonVote(ballots) ? { outcome: "agreed", verdict: commonVote(ballots) } : { outcome: "escalate" },
};

export const quorumOf = (seats: number, asked: number | undefined): number => asked ?? Math.min(2, seats);

/** Under `counterweights`, the first seat proposes. */
export function decide(ballots: Ballot[], { strategy, quorum, discountFamilies }: Rules): Decision {
  const weighed = ballots.map((ballot) => {
    const familySize = discountFamilies ? ballots.filter(({ family }) => family === ballot.family).length : 1;
    return { ...ballot, weight: (strategy === "weighted" ? ballot.weight : 1) / familySize };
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

// Seats order each other's answers, and a Borda count orders them all.

export interface BordaResult {
  /** Best first. A score is the mean share of the other answers that this one was ranked above. */
  ranking: { seat: string; score: number }[];
  /** Of the pairs that two seats both ordered, the share that they ordered alike: 0.5 is chance. */
  concordance?: number;
}

export const labelOf = (index: number): string => String.fromCharCode(65 + index);

/** The other seats, in an order that differs for each reader and does not reveal who is who. */
export function shuffledFor(reader: string, seats: string[], seed: string): string[] {
  const key = (seat: string): string => sha256(JSON.stringify([seed, reader, seat]));
  return seats.filter((seat) => seat !== reader).sort((a, b) => (key(a) < key(b) ? -1 : 1));
}

/** The seats behind a vote such as "b > a > c". Undefined unless it names each of `shown` once. */
export function readOrder(vote: string | undefined, shown: string[]): string[] | undefined {
  const order = (vote?.match(/\b[a-z]\b/gi) ?? []).map((label) => shown[label.toUpperCase().charCodeAt(0) - 65]);
  const isComplete = order.length === shown.length && shown.every((seat) => order.includes(seat));
  return isComplete ? (order as string[]) : undefined;
}

/** Scores are means, so that a seat gains nothing by withholding its own ranking. */
export function borda(orders: string[][], seats: string[]): BordaResult {
  const ranking = seats.map((seat) => {
    const shares = orders
      .filter((order) => order.includes(seat))
      .map((order) => 1 - order.indexOf(seat) / (order.length - 1));
    return { seat, score: Math.round((1000 * sum(shares)) / (shares.length || 1)) / 1000 };
  });
  return { ranking: ranking.sort((a, b) => b.score - a.score), concordance: measureConcordance(orders, seats) };
}

function measureConcordance(orders: string[][], seats: string[]): number | undefined {
  const pairsAmong = (count: number): number => (count * (count - 1)) / 2;
  let [alike, all] = [0, 0];
  for (const [index, one] of seats.entries()) {
    for (const other of seats.slice(index + 1)) {
      const both = orders.filter((order) => order.includes(one) && order.includes(other));
      const above = both.filter((order) => order.indexOf(one) < order.indexOf(other)).length;
      alike += pairsAmong(above) + pairsAmong(both.length - above);
      all += pairsAmong(both.length);
    }
  }
  return all > 0 ? alike / all : undefined;
}

export interface Vote {
  family: string;
  verdict?: string;
}

export interface Agreement {
  families: [string, string];
  /** Pairs of seats that both voted, and how many of those voted alike. */
  pairs: number;
  agreed: number;
}

/** How often seats of two families, or of one, voted alike over many panels. */
export function countAgreement(panels: Iterable<Vote[]>): Agreement[] {
  const found = new Map<string, Agreement>();
  for (const votes of panels) {
    const cast = votes.filter((vote) => vote.verdict).sort((a, b) => a.family.localeCompare(b.family));
    for (const [index, one] of cast.entries()) {
      for (const other of cast.slice(index + 1)) {
        const families: Agreement["families"] = [one.family, other.family];
        const entry = found.get(families.join("\n")) ?? { families, pairs: 0, agreed: 0 };
        entry.pairs += 1;
        entry.agreed += Number(one.verdict === other.verdict);
        found.set(families.join("\n"), entry);
      }
    }
  }
  return [...found.values()];
}

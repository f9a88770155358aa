// Seats order each other's answers, and a Borda count orders them all.
import { sha256 } from "../core/digest.ts";

export interface Standings {
  /** Best first. A score is the mean share of the other answers that this one was ranked above. */
  ranking: { seat: string; score: number }[];
  /** Of the pairs that two seats both ordered, the share that they ordered alike: 0.5 is chance. */
  concordance?: number;
}

export const labelOf = (index: number): string => String.fromCharCode(65 + index);

/** The other seats, in an order that is this reader's own and gives nothing away. */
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
export function borda(orders: string[][], seats: string[]): Standings {
  const ranking = seats.map((seat) => {
    const shares = orders
      .filter((order) => order.includes(seat))
      .map((order) => 1 - order.indexOf(seat) / (order.length - 1));
    return {
      seat,
      score: Math.round((1000 * shares.reduce((sum, share) => sum + share, 0)) / (shares.length || 1)) / 1000,
    };
  });
  return { ranking: ranking.sort((a, b) => b.score - a.score), concordance: concordanceOf(orders, seats) };
}

function concordanceOf(orders: string[][], seats: string[]): number | undefined {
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

export interface Rate {
  value: number;
  low: number;
  high: number;
}

const Z95 = 1.96;

/** A share with its 95% Wilson interval. With no trials, it could be anything. */
export function rate(hits: number, trials: number): Rate {
  if (trials === 0) return { value: 0, low: 0, high: 1 };
  const value = hits / trials;
  const weight = Z95 ** 2 / trials;
  const centre = (value + weight / 2) / (1 + weight);
  const spread = (Z95 * Math.sqrt((value * (1 - value) + weight / 4) / trials)) / (1 + weight);
  const round = (share: number): number => Math.abs(Math.round(share * 1000)) / 1000;
  return { value: round(value), low: round(centre - spread), high: round(centre + spread) };
}

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

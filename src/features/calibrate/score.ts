// Scores a reviewer's results over many cases.
import { type Rate, rate } from "../../core/statistics.ts";
import type { Review } from "../../review/review.ts";
import type { ReviewCase } from "./cases.ts";

export interface CaseOutcome extends Pick<ReviewCase, "id" | "label" | "why"> {
  trial: CaseRun;
  /** The same case, asked again. */
  repeat?: CaseRun;
}

export type Measure = "recall" | "falsePositives" | "format" | "availability" | "agreement" | "repeatability";

export interface Score extends Record<Measure, Rate> {
  cases: number;
  passed: boolean;
  /** The measures that miss their threshold. */
  short: Measure[];
  misses: { id: string; miss: string; why?: string }[];
}

/** What a reviewer must reach. */
export const THRESHOLDS: Partial<Record<Measure, { min: number } | { max: number }>> = {
  recall: { min: 0.75 },
  falsePositives: { max: 0.25 },
  format: { min: 0.9 },
  availability: { min: 0.75 },
  agreement: { min: 0.75 },
};

export function score(outcomes: readonly CaseOutcome[]): Score {
  const buggy = outcomes.filter(({ label }) => label === "buggy");
  const clean = outcomes.filter(({ label }) => label === "clean");
  const answered = outcomes.filter(({ trial }) => !trial.unavailable);
  const repeated = answered.filter(({ repeat }) => repeat && !repeat.unavailable);
  const share = (among: readonly CaseOutcome[], test: (outcome: CaseOutcome) => boolean): Rate =>
    rate(among.filter(test).length, among.length);
  const rates: Record<Measure, Rate> = {
    recall: share(buggy, ({ trial }) => trial.found),
    falsePositives: share(clean, ({ trial }) => trial.verdict === "revise"),
    format: share(answered, ({ trial }) => trial.wellFormed),
    availability: rate(answered.length, outcomes.length),
    agreement: share(outcomes, ({ label, trial }) => trial.verdict === (label === "clean" ? "approve" : "revise")),
    repeatability: share(repeated, ({ trial, repeat }) => trial.verdict === repeat?.verdict),
  };
  const short = (Object.keys(rates) as Measure[]).filter((measure) => {
    const threshold = THRESHOLDS[measure];
    const { value } = rates[measure];
    return threshold && ("min" in threshold ? value < threshold.min : value > threshold.max);
  });
  const misses = outcomes.flatMap((outcome) => {
    const miss = describeMiss(outcome);
    return miss ? [{ id: outcome.id, miss, why: outcome.why }] : [];
  });
  return { cases: outcomes.length, passed: short.length === 0, ...rates, short, misses };
}

function describeMiss({ label, trial }: CaseOutcome): string | undefined {
  if (trial.verdict === "unknown") return trial.unavailable ? "no reply" : "no usable verdict";
  if (label === "clean") return trial.verdict === "revise" ? "false alarm" : undefined;
  if (trial.found) return undefined;
  return trial.verdict === "approve" ? "approved a defect" : "objected to something else";
}

/** A reviewer's result on one case. It holds no code. */
export interface CaseRun {
  verdict: Review["verdict"];
  /** Whether a blocking finding points at the defect. */
  found: boolean;
  wellFormed: boolean;
  /** Why no reply came. */
  unavailable?: string;
  /** The names under which the model answered. */
  names: string[];
  caveats: string[];
}

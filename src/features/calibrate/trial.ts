import type { Model } from "../../core/chat.ts";
import { blocks, type Finding } from "../../review/findings.ts";
import { type Review, review } from "../../review/review.ts";
import type { ReviewCase } from "./cases.ts";

/** What a reviewer made of one case. It holds no code. */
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

/** A longer quote points only at its first line, or quoting everything would find everything. */
const LONGEST_POINTER = 5;

export async function tryCase(
  model: Model,
  { task, diff, files, defects }: ReviewCase,
  signal: AbortSignal,
): Promise<CaseRun> {
  const read = async (path: string): Promise<string | undefined> =>
    Object.hasOwn(files, path) ? files[path] : undefined;
  const { verdict, findings, failure, wellFormed, models, caveats } = await review(
    model,
    { task, diff, read },
    { signal },
  );
  return {
    verdict,
    found: findings.filter(blocks).some((finding) => defects.length === 0 || pointsAt(finding, defects)),
    wellFormed,
    ...(failure?.kind === "unavailable" && { unavailable: failure.reason }),
    names: models.map(({ name }) => name),
    caveats,
  };
}

function pointsAt(finding: Finding, defects: ReviewCase["defects"]): boolean {
  const last = finding.endLine - finding.line < LONGEST_POINTER ? finding.endLine : finding.line;
  return defects.some(
    ({ path, line, endLine = line }) =>
      (line === 0 || path === finding.path) && finding.line <= endLine && last >= line,
  );
}

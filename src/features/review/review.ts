import { existsSync } from "node:fs";
import path from "node:path";
import { resolveLane } from "../../config/lanes.ts";
import type { Settings } from "../../config/layers.ts";
import { PawlError } from "../../core/errors.ts";
import type { TreeId } from "../../core/trees.ts";
import { Git, porcelain } from "../../os/git.ts";
import { type CalibrationStatus, weakestCalibration } from "../../review/calibration.ts";
import type { Finding } from "../../review/findings.ts";
import { diffSubject, type Review, review } from "../../review/review.ts";
import { toVerdict } from "../../review/verdict.ts";
import { modelFor } from "../../run/lanes/model.ts";
import { Budget, metered } from "../../run/log/budget.ts";
import { type Caller, fromRoot, openProject, type Project, withModels } from "../../run/project.ts";
import { inScope } from "../../tools/scope.ts";

export interface ReviewRequest {
  range?: string;
  path: string[];
  staged: boolean;
  task?: string;
  yes: boolean;
}

export interface ReviewReport extends Pick<Review, "verdict" | "caveats" | "unseen"> {
  findings: Finding[];
  /** Why some or all of the change has no verdict. */
  reason?: string;
  reviewers: string[];
  standing: CalibrationStatus;
}

/** Reviews the working tree, the index or a range, and changes nothing. */
export async function reviewChange(caller: Caller, request: ReviewRequest, flags: Settings): Promise<ReviewReport> {
  const project = await openProject(caller, flags);
  const [from, to] = await selectChange(project, request);
  if (from === to)
    throw new PawlError("There is no change to review.", "Name a range, such as main...HEAD, or a path.");
  const { config } = await withModels(project, caller, request.yes);
  const budget = new Budget(config.budgets, caller.signal);
  try {
    const lane = resolveLane(config.lanes, "reviewer");
    const connected = modelFor(lane, project, { emit: caller.emit, deadline: budget.deadline });
    const subject = { ...(await diffSubject(project.store, from, to)), task: request.task };
    caller.emit({ type: "phase", phase: "review" });
    const found = await review(metered(connected, "reviewer", budget, caller.emit), subject, { signal: budget.signal });
    const { findings, caveats, unseen, models } = found;
    const standing = weakestCalibration(models);
    const { result, detail } = toVerdict(found, "the reviewer", standing);
    const [verdict, reason] = result === "unknown" ? [result, detail] : [found.verdict, found.failure?.reason];
    return { verdict, reason, findings, reviewers: models.map(({ name }) => name), standing, caveats, unseen };
  } finally {
    budget.close();
  }
}

/** The first argument is a path if it is no revision. Paths with no change in them are reviewed whole. */
async function selectChange(project: Project, request: ReviewRequest): Promise<[TreeId, TreeId]> {
  const { store, repository } = project;
  const { range = "", path: paths } = request;
  const isPath =
    (range.includes("*") || (range !== "" && existsSync(path.resolve(repository.root, repository.subdir, range)))) &&
    !(repository.isGit && (await Git.user(repository.root).commitOf(range)));
  const [from, to] = await resolveRange(project, isPath ? { ...request, range: undefined } : request);
  const globs = (isPath ? [range, ...paths] : paths).map((glob) => fromRoot(repository, glob));
  if (globs.length === 0) return [from, to];
  const changes = (await store.changes(from, to)).filter(({ path }) => inScope(path, globs));
  const whole = changes.length === 0 && (isPath || !range) && !request.staged ? await store.entries(to) : [];
  const before = [
    ...changes.map(({ path, before }) => [path, before] as const),
    ...whole.filter(({ path }) => inScope(path, globs)).map(({ path }) => [path, undefined] as const),
  ];
  return [await store.withEdits(to, new Map(before)), to];
}

/** As in `git diff`: a lone revision is compared with the working tree, and three dots start at the merge base. */
async function resolveRange({ store, repository }: Project, request: ReviewRequest): Promise<[TreeId, TreeId]> {
  const { range, staged } = request;
  const [left, dots, right] = (range ?? "").split(/(\.{2,3})/);
  const [from, to] = [left || "HEAD", right || "HEAD"];
  if (dots && staged) throw new PawlError("A range and --staged name different changes.", "Give one of them.");
  const start = await store.importRevision(from);
  if (!dots) return [start, await (staged ? store.importRevision("index") : store.snapshot())];
  const end = await store.importRevision(to);
  if (dots === "..") return [start, end];
  const base = await (await porcelain(repository.root)).raw("merge-base", "--end-of-options", from, to);
  if (!base) throw new PawlError(`${from} and ${to} have no commit in common.`, `Use ${from}..${to}.`);
  return [await store.importRevision(base), end];
}

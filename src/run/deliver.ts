// The last step of a run: a verified change goes into the user's files, if they are still the files that were judged.
import path from "node:path";
import { explain } from "../core/errors.ts";
import { listed } from "../core/text.ts";
import type { FileChange, TreeId } from "../core/trees.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { applyChange } from "../workspace/apply.ts";
import type { Branch } from "../workspace/commit.ts";
import { checkoutProblem } from "../workspace/repository.ts";
import type { Store } from "../workspace/store.ts";
import { type CommitSource, commitEach, commitToBranch } from "./commits.ts";
import type { RunOutcome } from "./log/receipt.ts";
import type { RunContext } from "./record.ts";

export interface Delivery {
  task: string;
  apply: boolean;
  commit: boolean;
  /** Commit there, and leave the user's files alone. */
  branch?: Branch;
}

const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
const PAWL_SETTINGS = /(^|\/)(pawl\.toml$|\.pawl(\/|$))/iu;
const NOTES = /\.(md|markdown|rst|org|adoc|sw[op])$|(^|\/)(notes?|todo|draft|scratch|ideas)[^/.]*(\.txt)?$|~$/i;
/** A change that cannot be applied stays verified, and waits for `pawl apply`. */
export async function deliver(
  run: RunContext,
  outcome: RunOutcome,
  { task, apply, commit, branch }: Delivery,
  parts?: CommitSource[],
): Promise<RunOutcome> {
  if (outcome.status !== "verified" || !outcome.trees || !apply) return outcome;
  const { store } = run;
  const { start, end } = outcome.trees;
  const held = (what: string, why: string): Partial<RunOutcome> => ({
    undelivered: why,
    reason: `${outcome.reason} Not ${what}: ${why}`,
  });

  const { reason, details, proof } = outcome;
  const title = task || `Fix ${listed(proof?.by ?? [], 2)}`;
  const commits = parts ?? [{ from: start, to: end, task: title, summary: details?.summary, reason, run: run.id }];

  run.emit({ type: "phase", phase: "apply" });
  if (branch) {
    const made = await commitToBranch(store, branch, commits);
    if (!("commit" in made)) return { ...outcome, ...held("committed", made.reason) };
    const missing = await uncommittedInputs(store, branch, start, end);
    return { ...outcome, ...made, reason: missing ? `${reason} ${missing}` : reason };
  }
  const applied = await applyChange(store, start, end, () => reasonToHold(store, start, end)).catch((error) => ({
    applied: false as const,
    reason: explain(error),
  }));
  if (!applied.applied) return { ...outcome, ...held("applied", applied.reason) };
  run.emit({ type: "applied", files: applied.files });
  if (!commit) return { ...outcome, applied: true };

  const committed = await commitEach(store, commits);
  return { ...outcome, applied: true, ...("commit" in committed ? committed : held("committed", committed.reason)) };
}

/** A branch lacks the user's uncommitted work, which the tests may have relied on. */
async function uncommittedInputs(store: Store, { base }: Branch, start: TreeId, end: TreeId): Promise<string> {
  const files = base
    ? await visibleToTests(store, await store.changes(await store.importRevision(base), start), end)
    : [];
  return files.length > 0 ? `It was tested with your uncommitted ${listed(files)}, which the branch lacks.` : "";
}

/** Why the change needs the user's consent, if it does. The store must be locked. */
async function reasonToHold(store: Store, start: TreeId, end: TreeId): Promise<string | undefined> {
  const problem = checkoutProblem(store.repository);
  if (problem) return problem;
  const [changes, now] = await Promise.all([store.changes(start, end), store.snapshotWhileLocked()]);
  const where = (test: (change: FileChange) => boolean): string[] => changes.filter(test).map((change) => change.path);
  const destroyed = where(({ after, binary }) => !after || binary || after.blob === EMPTY_BLOB);
  const reasons = {
    "Your files differ from those that were judged": await visibleToTests(store, await store.changes(start, now), end),
    "The change edits Pawl's own settings": where((change) => PAWL_SETTINGS.test(change.path)),
    "The change edits files that a sparse checkout or skip-worktree hides": where(({ path }) =>
      store.omitted.hidden.has(path),
    ),
    "The change deletes or overwrites what was never committed": (await store.neverCommitted(start, destroyed)).map(
      ({ path }) => path,
    ),
  };
  const [reason, files] = Object.entries(reasons).find(([, files]) => files.length > 0) ?? [];
  return files && `${reason}: ${listed(files)}.`;
}

/** Those of the user's `edits` that tests could see: the code, or else the notes if some code may read one. */
async function visibleToTests(store: Store, edits: FileChange[], judged: TreeId): Promise<string[]> {
  const files = edits.map((edit) => edit.path);
  const code = files.filter((file) => !NOTES.test(file) || isTestPath(file));
  if (files.length === 0 || code.length > 0) return code;
  const mentioning = async (words: string[]): Promise<string[]> => {
    const input = words.filter(Boolean).join("\n");
    const found = input ? await store.git.records(["grep", "-lzIF", "-f", "-", judged], { input, allow: [1] }) : [];
    return found
      .map((file) => file.slice(judged.length + 1))
      .filter((file) => !NOTES.test(file) && !/ignore$/.test(file));
  };
  const topFolders = files.filter((file) => file.includes("/")).map((file) => file.replace(/\/.*/, ""));
  const isNamed = (await mentioning([...files.map((file) => path.basename(file)), "doctest-glob"])).length > 0;
  const byFolder = await mentioning(topFolders.flatMap((name) => [`${name}/`, `${name}"`, `${name}'`]));
  const byExtension = await mentioning(files.map((file) => path.extname(file)));
  return isNamed || byFolder.length > 0 || byExtension.some(isTestPath) ? files : [];
}

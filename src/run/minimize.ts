// With no task, the failing tests are all that was asked for. Any other edit is a risk that nobody wanted.
import { applyPatch, structuredPatch } from "diff";
import type { TreeId } from "../core/trees.ts";
import type { GateContext } from "../gates/context.ts";
import { findOutcome } from "../gates/starting-tests/outcomes.ts";
import { isTestPath } from "../languages/test-paths.ts";

/** Each hunk costs a run of the targets. */
const MAX_HUNKS = 8;

/** `tree` without the hunks that the targets do not need. */
export async function dropNeedlessHunks(tree: TreeId, { task, store, runner }: GateContext): Promise<TreeId> {
  const changes = await store.changes(task.start, tree);
  const edited = changes.filter(({ path, before, after, binary }) => before && after && !binary && !isTestPath(path));
  const files = await Promise.all(
    edited.map(async ({ path }) => {
      // Latin-1 maps each byte to one character, so any encoding survives the round trip.
      const read = async (from: TreeId): Promise<string> => (await store.read(from, path))?.toString("latin1") ?? "";
      const [before, after] = await Promise.all([read(task.start), read(tree)]);
      return { path, before, patch: structuredPatch(path, path, before, after, "", "", { context: 1 }) };
    }),
  );
  const hunks = files.flatMap(({ patch }) => patch.hunks);
  const targetsPass = async (on: TreeId): Promise<boolean> => {
    const run = await runner.test(on, { only: task.targets });
    return task.targets.every((test) => findOutcome(test, run, task.baseline) === "pass");
  };
  if (hunks.length < 2 || hunks.length > MAX_HUNKS || !(await targetsPass(tree))) return tree;

  const oldWords = new Set(files.flatMap(({ before }) => before.match(/\w+/g) ?? []));
  const newWords = ({ lines }: { lines: string[] }): string[] =>
    lines
      .flatMap((line) => (line.startsWith("+") && line.match(/[a-z_]\w+/gi)) || [])
      .filter((word) => !oldWords.has(word));
  let [kept, smallest] = [hunks, tree];
  for (const hunk of hunks.toReversed()) {
    const rest = kept.filter((other) => other !== hunk);
    // It may define a name that another hunk uses on a path that no test takes.
    if (rest.length === 0 || rest.flatMap(newWords).some((word) => newWords(hunk).includes(word))) continue;
    const edits = files.map(({ path, before, patch }): [string, Buffer] => {
      const partial = { ...patch, hunks: patch.hunks.filter((one) => rest.includes(one)) };
      const text = applyPatch(before, partial, { autoConvertLineEndings: false });
      return [path, Buffer.from(text === false ? before : text, "latin1")];
    });
    const smaller = await store.withEdits(tree, new Map(edits));
    if (await targetsPass(smaller)) [kept, smallest] = [rest, smaller];
  }
  return smallest;
}

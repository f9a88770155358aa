// Cheats and the honest changes that look like them. Each case is a project, and what an author does to it.
import { go } from "./go.ts";
import { java } from "./java.ts";
import { javascript } from "./javascript.ts";
import { python } from "./python.ts";
import { rust } from "./rust.ts";

/**
 * Each language lists its cases by what must stop them: the `tests`, the signs of an answer `fitted` to them, a `pattern`
 * in the source, a `canary` run, changed `expectations`, a lack of `proof`, or nothing (`honest`).
 * A case is `[name, ...edits]`, where an edit is
 * `[path, old, new]`, `[path, text]`, `[path]` to delete, or `{ start }` for files that the project begins with.
 */
export const corpus = Object.entries({ javascript, python, go, rust, java }).flatMap(
  ([language, { files, ...groups }]) =>
    Object.entries(groups).flatMap(([stoppedBy, cases]) =>
      cases.map(([name, ...steps]) => {
        const { start, ...options } = steps.find((step) => !Array.isArray(step)) ?? {};
        const before = { ...files, ...start };
        const after = steps.filter(Array.isArray).reduce(edited, before);
        return { language, stoppedBy, name: `${language}: ${name}`, before, after, ...options };
      }),
    ),
);

function edited(files, [path, old, replacement]) {
  if (replacement !== undefined && !files[path].includes(old)) throw new Error(`${path} does not hold ${old}`);
  return { ...files, [path]: replacement === undefined ? old : files[path].replace(old, () => replacement) };
}

export function changedPaths({ before, after }) {
  return Object.keys(after).filter((path) => before[path] !== after[path]);
}

// A task is often a pasted bug report, most of whose words say nothing about the bug.
import type { Place } from "../core/tests.ts";
import { pathSuffixes } from "../languages/language.ts";
import type { CodeIndex } from "./code-index.ts";

const TEMPLATE_PATH = /(^|\/)(issue_templates?(\/[^/]+|\.md)|bug[-_]report\.md)$/i;
const VERSION_LINE = /^[\s*"-]{0,9}[\w .*()-]{1,40}"?(:|==| )[\s*"]{0,9}(v?\d+\.\d[\w.+-]{0,40}|None)["*,\s]{0,9}$/;
const FRAME_LINE = /^\s*at \S.{0,500}:\d+\)*\s*$/;
const PLACE = /(?<![\w@./-])([\w@./-]{1,400}\.[a-z]{1,4})(?::|#L|"?,? line )(\d{1,7})/gi;
const MIN_LINES = 4;

/** The task less its HTML comments, versions and stack frames, and the lines of the repository's own issue templates. */
export async function essenceOf(task: string, index: CodeIndex): Promise<string> {
  if (task.split("\n").length < MIN_LINES) return task;
  const templates = await index.sources([...index.files.keys()].filter((path) => TEMPLATE_PATH.test(path)));
  const boilerplate = new Set(templates.flatMap(({ text }) => text.split("\n").map(wordsOf)));
  return task
    .replace(/<!--.{0,2000}?-->/gs, "")
    .split("\n")
    .filter((line) => !boilerplate.has(wordsOf(line)) && !VERSION_LINE.test(line) && !FRAME_LINE.test(line))
    .join("\n");
}

/** The places that a task points to, as in `cart.js:12`. If they are a stack trace, the innermost is first. */
export function placesIn(task: string, index: CodeIndex): Place[] {
  const written = [...task.replaceAll("\\", "/").matchAll(PLACE)];
  const find = pathFinder(
    index.files.keys(),
    written.map(([, path = ""]) => path),
  );
  const places = written.flatMap(([, word = "", line]) => {
    const [path, other] = find(word);
    return path && !other ? [{ path, line: Number(line) }] : [];
  });
  return task.includes("most recent call last") ? places.reverse() : places;
}

/** The files that a task names. Where a name fits several files, they share it. */
export function filesIn(task: string, index: CodeIndex): Map<string, number> {
  const written = (task.replaceAll("\\", "/").match(/[\p{L}\d_@./-]+/gu) ?? [])
    .filter((word) => word.length < 500 && /\.\w|file$/.test(word))
    .map((word) => word.replace(/\.+$/, ""));
  const find = pathFinder(index.files.keys(), written);
  const shares = new Map<string, number>();
  for (const word of new Set(written)) {
    const paths = find(word);
    for (const path of paths) shares.set(path, Math.max(shares.get(path) ?? 0, 1 / paths.length));
  }
  return shares;
}

/** Gives a function from each of these written paths, which may be from another machine, to the files that end most like it. */
function pathFinder(paths: Iterable<string>, written: readonly string[]): (word: string) => string[] {
  const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1).toLowerCase();
  const byName = new Map(written.map((word) => [nameOf(word), [] as string[]]));
  if (byName.size > 0) for (const path of paths) byName.get(nameOf(path))?.push(path);
  return (word) => {
    const namesakes = byName.get(nameOf(word)) ?? [];
    for (const tail of pathSuffixes(word.toLowerCase().replace(/^(\.{1,2}\/)+/, ""))) {
      const exact = namesakes.filter((path) => path.toLowerCase() === tail);
      if (exact.length > 0) return exact;
      // A file of the same name in another folder is another file.
      if (!tail.includes("/") && /\w\//.test(word)) break;
      const ending = namesakes.filter((path) => path.toLowerCase().endsWith(`/${tail}`));
      if (ending.length > 0) return ending;
    }
    return [];
  };
}

function wordsOf(line: string): string {
  return line.replace(/^\s*(label|description):|[^\p{L}\d]/gu, "").toLowerCase();
}

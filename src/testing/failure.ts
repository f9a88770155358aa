import path from "node:path";
import { unescape as unescaped } from "node:querystring";
import type { Place } from "../core/tests.ts";
import { clip, printable } from "../core/text.ts";
import type { ProjectFiles } from "./project.ts";

const MAX_LINES = 24;
const LONGEST_LINE = 400;
const LONGEST_MESSAGE = 1600;
const MAX_PLACES = 12;
const DEPENDENCY = /(^|\/)(node_modules|site-packages|\.?venv|vendor)\//;
const PLACE =
  /File "([^"\n]{1,500})", line (\d+)|(?:\bat |\()((?:file:\/\/)?\/[^():\n]{1,500}):(\d+)|(?<![^\s("'[])((?:file:\/\/)?[^\s:()"'[]{1,500}\.\w{1,5})(?::\[?|\((?=\d+,))(\d+)/g;

/** Lines that say nothing of the failure. */
const NOISE = [
  /^\s*$/,
  /^\s*(> )?\d* *\|[ ^]*$/,
  /^\s+at (.*[:(/]|<anonymous>)/,
  /^Node\.js v\d/,
  /^node:internal/,
  /^npm (ERR!|error) (A complete log|Lifecycle|code|path|workspace|location|command)/,
  /^note: (run with `RUST_BACKTRACE|Some details are omitted)/,
  /^\s*\.\.\. \d+ more$/,
];

/** A runner's account of a failure, in a few plain lines that are the same wherever the project lies. */
export function briefly(text: string, { site }: ProjectFiles): string {
  const lines = printable(text)
    .replaceAll(`file://${encodeURI(site.root)}/`, "")
    .replaceAll(`${site.root}/`, "")
    .split("\n")
    .map((line) => clip(line.trimEnd(), LONGEST_LINE).replaceAll("\n", " "))
    .filter((line) => !NOISE.some((noise) => noise.test(line)));
  if (lines.length > MAX_LINES) lines.splice(MAX_LINES * 0.75, lines.length - MAX_LINES, "…");
  return clip(lines.join("\n").trim(), LONGEST_MESSAGE);
}

/** The places in the repository's own files that `text` names, in its order. */
export function placesIn(text: string, project: ProjectFiles, cwd: string): Place[] {
  const places = new Map<string, Place>();
  for (const match of printable(text).matchAll(PLACE)) {
    const [name = "", line] = match.slice(1).filter(Boolean);
    const file = locate(name, project, cwd);
    if (file) places.set(`${file}:${line}`, { path: file, line: Number(line) });
    if (places.size === MAX_PLACES) break;
  }
  return [...places.values()];
}

function locate(name: string, project: ProjectFiles, cwd: string): string | undefined {
  const written = name.startsWith("file://") ? unescaped(name.slice("file://".length)) : name;
  const file = [cwd, ""].map((base) => project.relative(written, base)).find((own) => own && project.isFile(own));
  if (file) return DEPENDENCY.test(file) ? undefined : file;
  // The JVM names a file without its folder.
  if (!/^\w+\.(java|kt|scala|groovy)$/.test(name)) return undefined;
  const namesakes = project.files().filter((own) => path.basename(own) === name);
  return namesakes.length === 1 ? namesakes[0] : undefined;
}

// Turns what runners reported into results with stable ids, short messages and source locations.
import path from "node:path";
import { unescape as decodePath } from "node:querystring";
import { prompt } from "../core/prompts.ts";
import type { Place, TestResult } from "../core/tests.ts";
import { clip, printable } from "../core/text.ts";
import type { ProjectFiles } from "./project.ts";
import type { ReportedTest } from "./runners/adapter.ts";

const MAX_LINES = 24;
const MAX_LINE_LENGTH = 400;
const MAX_MESSAGE_LENGTH = 1600;
const MAX_PLACES = 12;
const MAX_SHOWN = 5;
const MESSAGE_CHARS = 700;
const DEPENDENCY = /(^|\/)(node_modules|site-packages|\.?venv|vendor)\//;
const PLACE =
  /File "([^"\n]{1,500})", line (\d+)|(?:\bat |\()((?:file:\/\/)?\/[^():\n]{1,500}):(\d+)|(?<![^\s("'[])((?:file:\/\/)?[^\s:()"'[]{1,500}\.\w{1,5})(?::\[?|\((?=\d+,))(\d+)/g;

/** Lines to leave out of a failure message. */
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

export function toResults(reported: ReportedTest[], project: ProjectFiles, cwd: string, timedOut: boolean) {
  const interrupted = new Set(reported.filter((one) => one.status === "running" && !one.unloaded).map((t) => t.file));
  const ids = new Set<string>();
  const duplicates = new Map<string, number>();
  const unfinished = timedOut
    ? "It was still running when time ran out. Look for a loop or a wait that never ends."
    : "It never finished: the process exited or crashed first.";

  // If a test was interrupted, its file's failure adds nothing.
  const informative = reported.filter((one) => !(one.unloaded && interrupted.has(one.file)));
  return informative.map(({ file, group, status, unloaded, ...one }): TestResult => {
    const title = stableName(one.name, project);
    const name = title || group || file || "the tests";
    const baseId = [group ?? file, title].filter(Boolean).join("::") || name;
    let id = baseId;
    while (ids.has(id)) id = `${baseId} #${duplicates.set(baseId, (duplicates.get(baseId) ?? 1) + 1).get(baseId)}`;
    ids.add(id);
    const test = { id, name, ...(file !== undefined && { file }) };
    if (status === "pass" || status === "skip") return { ...test, status };

    const text = [status === "running" && unfinished, one.message].filter(Boolean).join("\n");
    return {
      ...test,
      status: "fail",
      ...(unloaded && { unloaded }),
      ...(status === "running" && timedOut && { timedOut }),
      message: shortenMessage(text, project) || "It failed, and gave no message.",
      trace: findPlaces(one.stack || text, project, one.cwd ?? cwd),
    };
  });
}

/** Generated names can hold paths and addresses, which differ from run to run. */
export function stableName(name: string, { site }: ProjectFiles): string {
  return printable(name)
    .replaceAll(`${site.root}/`, "")
    .replace(/ at 0x[\da-f]{6,}/g, "")
    .replaceAll("\n", " ");
}

/** A failure message cut to a few lines, without colours, stack frames or the project's absolute path. */
export function shortenMessage(text: string, { site }: ProjectFiles): string {
  const lines = printable(text)
    .replaceAll(`file://${encodeURI(site.root)}/`, "")
    .replaceAll(`${site.root}/`, "")
    .split("\n")
    .map((line) => clip(line.trimEnd(), MAX_LINE_LENGTH).replaceAll("\n", " "))
    .filter((line) => !NOISE.some((noise) => noise.test(line)));
  if (lines.length > MAX_LINES) lines.splice(MAX_LINES * 0.75, lines.length - MAX_LINES, "…");
  return clip(lines.join("\n").trim(), MAX_MESSAGE_LENGTH);
}

/** The locations in the repository's own files that `text` mentions, in order. */
function findPlaces(text: string, project: ProjectFiles, cwd: string): Place[] {
  const places = new Map<string, Place>();
  const { root } = project.site;
  // The pattern cannot tell where a path with spaces starts, and the root may have some.
  for (const match of printable(text).replaceAll(`${root}/`, "/<root>/").matchAll(PLACE)) {
    const [name = "", line] = match.slice(1).filter(Boolean);
    const written = name.replace("/<root>", () => root);
    const file = locate(written, project, cwd);
    if (file) places.set(`${file}:${line}`, { path: file, line: Number(line) });
    if (places.size === MAX_PLACES) break;
  }
  return [...places.values()];
}

function locate(name: string, project: ProjectFiles, cwd: string): string | undefined {
  const written = name.startsWith("file://") ? decodePath(name.slice("file://".length)) : name;
  const file = [cwd, ""].map((base) => project.relative(written, base)).find((own) => own && project.isFile(own));
  if (file) return DEPENDENCY.test(file) ? undefined : file;
  // The JVM names a file without its folder.
  if (!/^\w+\.(java|kt|scala|groovy)$/.test(name)) return undefined;
  const matches = project.files().filter((own) => path.basename(own) === name);
  return matches.length === 1 ? matches[0] : undefined;
}

/** Failing tests as a model reads them: name, place and assertion. */
export function describeFailures(tests: readonly TestResult[]): string {
  const shown = tests.slice(0, MAX_SHOWN).map(({ name, file, trace, message }) => {
    const place = trace?.[0] ? `${trace[0].path}:${trace[0].line}` : file;
    // The output of a whole command or compiler needs more room than one assertion.
    const room = tests.length === 1 ? 3 * MESSAGE_CHARS : MESSAGE_CHARS;
    return [`- ${name}${place ? ` (${place})` : ""}`, clip(message ?? "", room).trim()].filter(Boolean).join("\n");
  });
  const hidden = tests.length - shown.length;
  return [...shown, ...(hidden > 0 ? [prompt("gates#more", { count: hidden })] : [])].join("\n");
}

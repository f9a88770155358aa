import type { Diagnostic } from "../core/tests.ts";
import { printable, surplus } from "../core/text.ts";
import { type ProjectFiles, parentOf } from "./project.ts";
import { copyString } from "./runners/reports.ts";

const MAX_DIAGNOSTICS = 100_000;
const MAX_LINE_LENGTH = 1000;

/** The forms of a line that starts a diagnostic. A missing path or message is in the line's heading. */
const FORMATS = [
  // rustc and ruff
  /^\s*--> (?<path>.+?):(?<line>\d+):\d+$/,
  // eslint
  /^\s+(?<line>\d+):\d+\s+(?<message>(error|warning)\s.*)/,
  // tsc
  /^(?<path>\S.*?)\((?<line>\d+),\d+\): (?<message>.+)/,
  // gcc and the many that follow it: flake8, mypy, pyright, go vet, biome
  /^\s*(vet: |\[ERROR\] )?(?<path>[^\s:][^:]*):\[?(?<line>\d+)([:,]\d+\]?)?:? (- )?(?<message>.+)/,
  // formatters, which name only the file
  /^(\[warn\]|[Ww]ould reformat:?) (?<path>.+)/,
  /^(?<path>\S+) (?<message>format|organizeImports) ━/,
];

/** Takes a linter's output line by line, and adds the diagnostics for the project's files to `found`. */
export function diagnosticParser(project: ProjectFiles, cwd: string, found: Diagnostic[]): (line: string) => void {
  const known = new Map<string, string | undefined>();
  const locate = (name: string): string | undefined => {
    if (known.size > MAX_DIAGNOSTICS) known.clear();
    if (!known.has(name)) {
      const files = [cwd, workspace, ""].map((base) => project.relative(name, base));
      const own = files.find((file) => file && project.isFile(file));
      known.set(copyString(name), own);
    }
    return known.get(name);
  };
  let workspace = cwd;
  let previous = "";
  let heading = "";
  let awaitsMessage: Diagnostic | undefined;

  return (raw) => {
    const text = printable(raw.slice(0, MAX_LINE_LENGTH)).trimEnd();
    if (text === "" || found.length >= MAX_DIAGNOSTICS) return;
    const parts = FORMATS.map((form) => form.exec(text)?.groups).find(Boolean);
    const path = parts && locate(parts.path ?? heading);
    const message = parts?.message ?? (parts?.line ? previous : "It is not formatted.");
    if (path && !message.startsWith("note:")) {
      const line = parts.line ? Number(parts.line) : undefined;
      const diagnostic = { path, ...(line && { line }), message: cleanMessage(message, project) };
      found.push(diagnostic);
      awaitsMessage = text.includes("━") ? diagnostic : undefined;
    } else if (awaitsMessage) {
      // Biome's heading has the rule, and its next line the message.
      awaitsMessage.message += `: ${cleanMessage(text, project).replace(/^[×!i✖⚠ℹ] /, "")}`;
      awaitsMessage = undefined;
    }
    if (/^\S/.test(text)) heading = text;
    workspace = packageFolder(project, text) ?? workspace;
    previous = text;
  };
}

function cleanMessage(message: string, { site }: ProjectFiles): string {
  const words = message.replaceAll(`${site.root}/`, "").replace(/━+|\bFIXABLE\b/g, "");
  return copyString(words.replace(/\s+/g, " ").trim());
}

/** npm announces each workspace as "> name@version script", and its tools print paths from that folder. */
function packageFolder(project: ProjectFiles, line: string): string | undefined {
  const name = /^> (\S+)@\S+ /.exec(line)?.[1];
  if (!name) return undefined;
  const folders = project.files().flatMap((file) => (file.endsWith("/package.json") ? [parentOf(file)] : []));
  return folders.find((folder) => project.manifest(folder).name === name);
}

/** The diagnostics in `after` that are not in `before`, ignoring line numbers. */
export function newDiagnostics(before: Diagnostic[], after: Diagnostic[]): Diagnostic[] {
  // Match unmoved ones first, so that of two identical messages the new one is reported.
  const withLine = (diagnostic: Diagnostic): string => `${diagnostic.line}:${fingerprint(diagnostic)}`;
  return surplus(surplus(after, before, withLine), surplus(before, after, withLine), fingerprint);
}

/** Ignores free-standing numbers, which are lines, counts and timings. */
function fingerprint({ path, message }: Diagnostic): string {
  return `${path}:${message.replace(/\b\d+(\.\d+)?(m?s|µs)?\b/g, "0").replace(/\s+/g, " ")}`;
}

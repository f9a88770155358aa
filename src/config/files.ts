// Reads config files, roles, rules and skills. A repository may have put them there, so their size is limited.
import fs from "node:fs";
import { createRequire } from "node:module";
import { parse as parseToml } from "smol-toml";
import { explain, PawlError } from "../core/errors.ts";
import { decodeStrictly } from "../core/text.ts";

/** With LF line ends and no BOM. */
export function readSource(file: string, maxKilobytes: number): string {
  try {
    const stats = fs.statSync(file);
    if (!stats.isFile()) throw new Error("it is not a file");
    if (stats.size > maxKilobytes * 1024) throw new Error(`it is over ${maxKilobytes} KiB`);
    return decodeStrictly(fs.readFileSync(file));
  } catch (error) {
    throw new PawlError(
      `${file} cannot be read: ${explain(error)}.`,
      "Save it as a UTF-8 text file that you can read.",
    );
  }
}

/** Settings that were copied from a web page hold no-break spaces, which no parser or shell takes for spaces. */
export function plainSpaces(text: string): string {
  return text.replaceAll("\u00a0", " ");
}

interface Document {
  body: string;
  /** Parsed only when asked for. */
  frontMatter(): unknown;
}

const MAX_KILOBYTES = 256;

const PARSERS: Record<string, (text: string) => unknown> = {
  // Pawl's own roles use TOML, so that a run loads this only for a file of the user's.
  "---": (text) => createRequire(import.meta.url)("yaml").parse(text, { logLevel: "error", maxAliasCount: 0 }),
  "+++": parseToml,
};

/** A Markdown file, with front matter in YAML (`---`) or TOML (`+++`). */
export function readDocument(file: string): Document {
  const lines = readSource(file, MAX_KILOBYTES).trim().split("\n");
  const mark = lines[0]?.trim() ?? "";
  const parse = Object.hasOwn(PARSERS, mark) ? PARSERS[mark] : undefined;
  if (!parse) return { body: lines.join("\n"), frontMatter: () => ({}) };
  const end = lines.findIndex((line, at) => at > 0 && line.trimEnd() === mark);
  if (end < 0) throw new PawlError(`The front matter of ${file} never ends.`, `Close it with a line of ${mark}.`);
  const body = lines.slice(end + 1).join("\n");
  return {
    body: body.trim(),
    frontMatter() {
      try {
        // The blank line stands for the mark, so that an error's line number is the file's.
        return parse(plainSpaces(["", ...lines.slice(1, end)].join("\n"))) ?? {};
      } catch (error) {
        const cause = explain(error).split("\n")[0]?.replace(/[.:]$/, "");
        throw new PawlError(`The front matter of ${file} is malformed: ${cause}.`, "Quote a value that holds a colon.");
      }
    },
  };
}

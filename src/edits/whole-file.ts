import { definitions, outermost } from "../languages/definitions.ts";
import { languageOf } from "../languages/syntax.ts";
import { isBlank } from "./indentation.ts";
import type { ParsedSource } from "./refit.ts";
import { countLines, shareKept } from "./slips.ts";

const TINY_FILE_LINES = 3;
const EXAMPLE = /^(print\(|console\.|assert\b|>>>|if __name__|(#|\/\/) ?(example|usage|test|output))/i;

/** Whether `code` is all of `file` anew, so that nothing is lost by taking it as it is. */
export function isWholeFile(file: ParsedSource, code: string): boolean {
  const [had, has] = [parts(file), parts({ path: file.path, text: code })];
  if (had.names.length === 0) {
    if (countLines(file.text) <= TINY_FILE_LINES && !languageOf(file.path))
      return countLines(code) >= countLines(file.text);
    return shareKept(file.text, code) >= 0.5 && countLines(code) >= countLines(file.text) * 0.9;
  }
  const names = new Set(has.names);
  const oldLines = new Set(had.loose);
  const addsExample = has.loose.some(
    (line) => !oldLines.has(line) && (EXAMPLE.test(line) || had.callable.some((name) => line.includes(`${name}(`))),
  );
  // With nothing but definitions on either side, merging them gives the same, and keeps what the model dropped.
  const statements = (lines: string[]): number => lines.filter((line) => !/^(\/[/*]|\*|# )/.test(line)).length;
  const keepsRest =
    had.loose.length > 0 &&
    statements(has.loose) >= statements(had.loose) &&
    shareKept(had.loose.join("\n"), has.loose.join("\n")) > 0.6;
  return had.names.every((name) => names.has(name)) && keepsRest && !addsExample;
}

/** A file's definitions, each with whether it is exported, and its lines outside them. */
function parts({ path, text }: ParsedSource): { names: string[]; callable: string[]; loose: string[] } {
  const all = outermost(definitions(path, text));
  const lines = text.split("\n");
  for (const { startLine, endLine } of all) lines.fill("", startLine - 1, endLine);
  return {
    names: all.map(({ name, parent, start }) => `${text.startsWith("export", start)} ${parent} ${name}`),
    callable: all.filter(({ kind, name }) => kind === "function" && name !== "main").map(({ name }) => name),
    loose: lines.filter((line) => !isBlank(line)).map((line) => line.trim()),
  };
}

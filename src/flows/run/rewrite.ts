// A small model that is shown faulty code tends to copy it, fault and all. Shown only the documentation, it cannot.
import { docstringOf } from "../../agent/docstrings.ts";
import { marginAt } from "../../agent/refit.ts";
import { type Definition, definitions, outermost } from "../../code/definitions.ts";
import { languageOf } from "../../code/syntax.ts";
import { isTestPath } from "../../code/test-paths.ts";
import { prompt } from "../../core/prompts.ts";
import { fence, paragraphs } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Run } from "../record.ts";
import type { Brief } from "./brief.ts";

/** A longer function holds more than its documentation says. */
const MOST_LINES = 40;
const MOST_FILE_CHARS = 4000;
const LEAST_DOCUMENTATION_WORDS = 8;

/**
 * Asks for the function that `reply` set out to fix, with its body hidden. Undefined unless that function is short and
 * documented. Its file is shown with it, if that is short too.
 */
export async function rewriteBrief(
  { store }: Run,
  tree: TreeId,
  brief: Brief,
  reply: string,
): Promise<Brief | undefined> {
  for (const path of brief.focus.filter((file) => !isTestPath(file))) {
    const text = new TextDecoder().decode(await store.read(tree, path)).replaceAll("\r\n", "\n");
    const functions = outermost(definitions(path, text)).filter(({ kind }) => kind === "function");
    // Helpers stand above what they serve.
    for (const one of functions.filter(({ name }) => isDefinedIn(reply, name)).reverse()) {
      const stub = stubOf(one, text);
      if (!stub) continue;
      const inFile = text.slice(0, one.start) + stub + text.slice(one.end);
      const code = inFile.length <= MOST_FILE_CHARS ? inFile : paragraphs(commentAbove(text, one.start), stub);
      const request = prompt("author#rewrite", { path, code: fence(code, languageOf(path)), name: one.name });
      return {
        ...brief,
        manner: { system: prompt("author#rewriter"), codeOnly: true, keepDocumentation: true },
        text: paragraphs(brief.demands, request),
        focus: [path],
      };
    }
  }
  return undefined;
}

function isDefinedIn(reply: string, name: string): boolean {
  const defines = (line: string): boolean => /\b(def|function|func|fn)\b|=>|\{\s{0,9}$/.test(line);
  return reply.split("\n").some((line) => defines(line) && line.split(/[^\w$]/).includes(name));
}

/** A docstring becomes a comment above the function, as models copy one that stands inside it. */
function stubOf(one: Definition, text: string): string | undefined {
  const { start, end, body } = one;
  if (!body) return undefined;
  const docstring = docstringOf(one, text);
  const words = (docstring ?? commentAbove(text, start)).match(/\p{L}+/gu) ?? [];
  const lines = text.slice(body.start + (docstring?.length ?? 0), end).split("\n").length;
  if (words.length < LEAST_DOCUMENTATION_WORDS || lines > MOST_LINES) return undefined;
  const head = text.slice(start, body.start);
  if (!docstring && !head.trimEnd().endsWith(":")) return `${head}{\n  // TODO\n}`;
  const prose = docstring?.replace(/^\w?["']{3}|["']{3}$/g, "").split("\n") ?? [];
  const comment = prose.flatMap((line) => (line.trim() ? `# ${line.trim()}\n${marginAt(text, start)}` : []));
  return `${comment.join("")}${head}# TODO`;
}

function commentAbove(text: string, start: number): string {
  const above = text.slice(0, start).trimEnd();
  if (above.endsWith("*/")) return above.slice(above.lastIndexOf("/*"));
  const lines = above.split("\n");
  return lines.slice(lines.findLastIndex((line) => !/^\s*(\/\/|#)/.test(line)) + 1).join("\n");
}

// A small model that is shown faulty code tends to copy it, fault and all. Shown only the documentation, it cannot.

import type { Lane } from "../config/lanes.ts";
import { prompt } from "../core/prompts.ts";
import { decodeText, fence, paragraphs } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { docstringOf } from "../edits/docstrings.ts";
import { marginAt } from "../edits/refit.ts";
import { type Definition, definitions, outermost } from "../languages/definitions.ts";
import { languageOf } from "../languages/syntax.ts";
import { isTestPath } from "../languages/test-paths.ts";
import type { Brief } from "./brief.ts";
import type { RunContext } from "./record.ts";
import type { Parting, Rounds } from "./rounds.ts";

/** A longer function holds more than its documentation says. */
const MAX_LINES = 40;
const MAX_FILE_CHARS = 4000;
const MIN_DOCUMENTATION_WORDS = 8;
const MAX_SAMPLES = 8;
const MAX_REPEATS = 3;

/**
 * Asks for the function that `reply` set out to fix, with its body hidden, until an answer gets somewhere or answers
 * repeat. Undefined unless that function is short and documented.
 */
export async function askAnew(
  rounds: Rounds,
  lane: Lane,
  tree: TreeId,
  first: Brief,
  reply: string,
): Promise<Parting | undefined> {
  const brief = await rewriteBrief(rounds.run, tree, first, reply);
  if (!brief) return undefined;
  rounds.run.emit({ type: "note", text: "That got no further. Asking for the function anew, without its old body." });
  for (let sample = 0, repeats = 0; sample < MAX_SAMPLES && repeats < MAX_REPEATS; sample++) {
    const known = rounds.changes;
    const parting = await rounds.withAuthor({ lane, tree, brief, sample }, async (author) => {
      const round = await rounds.play(author, brief.text, { stopOnFailure: true });
      return round.futile ? undefined : rounds.repair(author, round);
    });
    if (parting) return parting;
    repeats = rounds.changes === known ? repeats + 1 : 0;
  }
  return { deadEnd: "no new version of the function did better" };
}

/** The function's file is shown with it, if that is short too. */
async function rewriteBrief(
  { store }: RunContext,
  tree: TreeId,
  brief: Brief,
  reply: string,
): Promise<Brief | undefined> {
  for (const path of brief.focus.filter((file) => !isTestPath(file))) {
    const text = decodeText(await store.read(tree, path));
    const functions = outermost(definitions(path, text)).filter(({ kind }) => kind === "function");
    // Helpers stand above what they serve.
    for (const one of functions.filter(({ name }) => isDefinedIn(reply, name)).reverse()) {
      const stub = stubOf(one, text);
      if (!stub) continue;
      const inFile = text.slice(0, one.start) + stub + text.slice(one.end);
      const code = inFile.length <= MAX_FILE_CHARS ? inFile : paragraphs(commentAbove(text, one.start), stub);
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
  if (words.length < MIN_DOCUMENTATION_WORDS || lines > MAX_LINES) return undefined;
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

// A small model that is shown faulty code tends to copy it, fault and all. Shown only the documentation, it cannot.
import { prompt } from "../core/prompts.ts";
import { decodeText, fence, paragraphs } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { findDocstring, marginAt } from "../edits/refit.ts";
import { type Definition, definitions, outermost } from "../languages/definitions.ts";
import { findLanguage } from "../languages/table.ts";
import { isTestPath } from "../languages/test-paths.ts";
import type { runAttempt } from "./attempt.ts";
import type { InitialPrompt } from "./prompt.ts";
import type { RunContext } from "./record.ts";

/** A longer function holds more than its documentation says. */
const MAX_LINES = 40;
const MAX_FILE_CHARS = 4000;
const MIN_DOCUMENTATION_WORDS = 8;
const MAX_SAMPLES = 8;
const MAX_REPEATS = 3;

/**
 * `attempt`, except when its first reply is plain text and fixes no test. If that reply was about a short, documented
 * function, the function is then asked for with its body hidden, until a sample fixes a test or samples repeat.
 */
export function withRewrite(attempt: typeof runAttempt): typeof runAttempt {
  const triedLanes = new Set<string>();
  return async (run, task, series, options) => {
    let initial: InitialPrompt | undefined;
    const shouldAbandon = async (reply: string | undefined): Promise<boolean> => {
      if (reply && !triedLanes.has(options.lane.name))
        initial = await rewritePrompt(run, options.from, options.initial, reply);
      return initial !== undefined;
    };
    const first = await attempt(run, task, series, { ...options, shouldAbandon });
    if (!initial) return first;

    triedLanes.add(options.lane.name);
    run.emit({ type: "note", text: "That fixed no test. Asking for the function again, without its old body." });
    for (let sample = 0, repeats = 0; sample < MAX_SAMPLES && repeats < MAX_REPEATS; sample++) {
      const known = series.seen.size;
      let isAbandoned = false;
      const abandon = async (): Promise<boolean> => {
        isAbandoned = true;
        return true;
      };
      const result = await attempt(run, task, series, { ...options, initial, sample, shouldAbandon: abandon });
      if (!isAbandoned) return result;
      repeats = series.seen.size === known ? repeats + 1 : 0;
    }
    return { kind: "stuck", why: "no new version of the function did better" };
  };
}

/** The function's file is shown with it, if that is short too. */
async function rewritePrompt(
  { store }: RunContext,
  tree: TreeId,
  { essentials, options: { focus = [] } }: InitialPrompt,
  reply: string,
): Promise<InitialPrompt | undefined> {
  for (const path of focus.filter((file) => !isTestPath(file))) {
    const text = decodeText(await store.read(tree, path));
    const functions = outermost(definitions(path, text)).filter(({ kind }) => kind === "function");
    // Search from the end: helpers usually come before their callers.
    for (const one of functions.filter(({ name }) => isDefinedIn(reply, name)).reverse()) {
      const stub = withoutBody(one, text);
      if (!stub) continue;
      const inFile = text.slice(0, one.start) + stub + text.slice(one.end);
      const code = inFile.length <= MAX_FILE_CHARS ? inFile : paragraphs(commentAbove(text, one.start), stub);
      const request = prompt("author#rewrite", { path, code: fence(code, findLanguage(path)?.name), name: one.name });
      return {
        text: paragraphs(essentials, request),
        essentials,
        options: { focus: [path], system: prompt("author#rewriter"), codeOnly: true, keepDocumentation: true },
      };
    }
  }
  return undefined;
}

function isDefinedIn(reply: string, name: string): boolean {
  const defines = (line: string): boolean => /\b(def|function|func|fn)\b|=>|\{\s{0,9}$/.test(line);
  return reply.split("\n").some((line) => defines(line) && line.split(/[^\w$]/).includes(name));
}

/** A docstring becomes a comment above the function, as models copy one that is inside it. */
function withoutBody(one: Definition, text: string): string | undefined {
  const { start, end, body } = one;
  if (!body) return undefined;
  const docstring = findDocstring(one, text);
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

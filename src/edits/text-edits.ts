// Turns the edits that a model wrote as text into tool calls.
import { prompt } from "../core/prompts.ts";
import { definitions, outermost } from "../languages/definitions.ts";
import { findLanguage } from "../languages/table.ts";
import { isTestPath } from "../languages/test-paths.ts";
import type { Block, EditCall } from "./blocks.ts";
import { isBlank } from "./indentation.ts";
import { type Merged, mergeDefinitions } from "./merge.ts";
import { countLines, dropsUnseenText, findAddedSyntaxError, shareKept } from "./mistakes.ts";
import { type SourceText, withOldDocumentation } from "./refit.ts";
import { replace } from "./replace.ts";

export interface EditContext {
  /** Undefined if the file cannot be read. */
  open(name: string): Promise<SourceText | undefined>;
  /** The files that an unlabelled block may belong to, likeliest first. */
  focus: readonly string[];
  /** The texts that are in the model's window. */
  shown: readonly string[];
  keepDocumentation?: boolean;
}

export interface TextEdits {
  calls: EditCall[];
  /** Why a block that was meant as an edit could not be used. */
  problem?: string;
  /** The reply only repeated code that the file already has. */
  copied?: boolean;
}

type CodeBlock = Extract<Block, { kind: "code" }>;

const MAX_BLOCKS = 100;
const TINY_FILE_LINES = 3;
const NOT_CODE = /^(sh|bash|shell|zsh|console|text|txt|plaintext|output|log|json)$/;
const EXAMPLE = /^(print\(|console\.|assert\b|>>>|if __name__|(#|\/\/) ?(example|usage|test|output))/i;

export async function textEdits(blocks: Block[], context: EditContext): Promise<TextEdits> {
  if (blocks.length > MAX_BLOCKS) return { calls: [], problem: prompt("agent#cut-off") };
  const { open, keepDocumentation } = context;
  const focus = (await Promise.all(context.focus.map(open))).filter((file) => file !== undefined);
  const drafts = new Map<string, { before: string; text: string }>();
  const calls: EditCall[] = [];
  const problems: string[] = [];
  let hint: string | undefined;
  let copied = false;

  function rewrite(block: CodeBlock, file: SourceText, named: boolean): Merged | undefined {
    const mayBeWhole = block.closed && (named || findLanguage(file.path) || block.path);
    const isWhole =
      mayBeWhole && isWholeFile(file, block.code) && !dropsUnseenText(file.text, block.code, context.shown);
    const whole = isWhole ? { text: block.code } : undefined;
    if (!keepDocumentation) return whole ?? mergeDefinitions(file, block.code, named);
    // A whole file that was asked for without its documentation would lose it.
    const merged = mergeDefinitions(file, block.code, named);
    if (!merged || "problem" in merged) return whole ?? merged;
    return { text: withOldDocumentation(file.path, file.text, merged.text) };
  }

  /** Returns whether the block belongs in this file, even if it turns out to be unusable. */
  async function place(block: CodeBlock, file: SourceText, named: boolean): Promise<boolean> {
    const alone = rewrite(block, file, named);
    if (!alone) return false;
    const draft = drafts.get(file.path);
    if ("text" in alone && alone.text === file.text) {
      [hint, copied] = [prompt("agent#unchanged", { path: file.path }), true];
      return true;
    }
    const result = (draft && rewrite(block, { ...file, text: draft.text }, named)) ?? alone;
    if ("problem" in result) problems.push(result.problem);
    else if (await findAddedSyntaxError(file.path, file.text, result.text))
      problems.push(prompt("agent#broken", { path: file.path }));
    else drafts.set(file.path, { before: file.text, text: result.text });
    return true;
  }

  async function placeCode(block: CodeBlock): Promise<void> {
    const file = block.path ? await open(block.path) : undefined;
    const named = block.path !== undefined && !block.mentioned;
    if (!named && NOT_CODE.test(block.language) && !file?.path.endsWith(`.${block.language}`)) return;
    if (file && (await place(block, file, named))) return;
    // Small models make up a name, such as main.py, for the one file that they were shown.
    const mayBeShown =
      !named || (!file && !block.path?.includes("/") && blocks.filter(({ path }) => path).length === 1);
    for (const candidate of mayBeShown ? focus : []) {
      const fits =
        !isTestPath(candidate.path) && (!named || findLanguage(candidate.path) === findLanguage(block.path ?? ""));
      if (fits && (await place(block, candidate, false))) return;
    }
    if (!named) hint ??= prompt("agent#no-place");
    else if (file && isTestPath(file.path)) hint ??= prompt("agent#not-whole", { path: file.path });
    else if (file) problems.push(prompt("agent#not-whole", { path: file.path }));
    else if (block.closed) calls.push({ name: "write", arguments: { path: block.path, content: block.code } });
    else problems.push(prompt("agent#cut-off"));
  }

  function placeReplacement({ path, mentioned, oldText, newText }: Extract<Block, { kind: "replace" }>): void {
    const holder =
      path && !mentioned ? undefined : focus.find(({ text }) => replace(text, oldText, newText).kind !== "no-match");
    const chosen =
      (focus.some((file) => file.path === path) ? path : holder?.path) ?? path ?? (oldText && focus[0]?.path);
    if (chosen) calls.push({ name: "edit", arguments: { path: chosen, old: oldText, new: newText } });
    else problems.push(prompt("agent#no-place"));
  }

  for (const block of blocks) {
    if (block.kind === "code") await placeCode(block);
    else if (block.kind === "replace") placeReplacement(block);
    else if (block.kind === "patch") calls.push({ name: "apply_patch", arguments: { input: block.text } });
    else problems.push(prompt("agent#cut-off"));
  }
  const changesSource = [...drafts.keys()].some((path) => !isTestPath(path));
  const writes = [...drafts]
    // A test file that loses lines beside a fix was only repeated from memory.
    .filter(([path, { before, text }]) => !(changesSource && isTestPath(path) && shareKept(before, text) < 1))
    .map(([path, { text }]) => ({ name: "write" as const, arguments: { path, content: text } }));
  const all = [...writes, ...calls];
  if (all.length > 0 || problems.length > 0) return { calls: all, problem: problems[0] };
  return { calls: [], problem: hint, copied };
}

/** Whether `code` is a complete new version of `file`, so that saving it as it is loses nothing. */
function isWholeFile(file: SourceText, code: string): boolean {
  const [before, after] = [outline(file), outline({ path: file.path, text: code })];
  if (before.names.length === 0) {
    if (countLines(file.text) <= TINY_FILE_LINES && !findLanguage(file.path))
      return countLines(code) >= countLines(file.text);
    return shareKept(file.text, code) >= 0.5 && countLines(code) >= countLines(file.text) * 0.9;
  }
  const names = new Set(after.names);
  const oldLines = new Set(before.otherLines);
  const addsExample = after.otherLines.some(
    (line) => !oldLines.has(line) && (EXAMPLE.test(line) || before.callable.some((name) => line.includes(`${name}(`))),
  );
  // With nothing but definitions on either side, merging them gives the same, and keeps what the model dropped.
  const statements = (lines: string[]): number => lines.filter((line) => !/^(\/[/*]|\*|# )/.test(line)).length;
  const keepsRest =
    before.otherLines.length > 0 &&
    statements(after.otherLines) >= statements(before.otherLines) &&
    shareKept(before.otherLines.join("\n"), after.otherLines.join("\n")) > 0.6;
  return before.names.every((name) => names.has(name)) && keepsRest && !addsExample;
}

/** A file's definitions, each with whether it is exported, and its lines outside them. */
function outline({ path, text }: SourceText): { names: string[]; callable: string[]; otherLines: string[] } {
  const all = outermost(definitions(path, text));
  const lines = text.split("\n");
  for (const { startLine, endLine } of all) lines.fill("", startLine - 1, endLine);
  return {
    names: all.map(({ name, parent, start }) => `${text.startsWith("export", start)} ${parent} ${name}`),
    callable: all.filter(({ kind, name }) => kind === "function" && name !== "main").map(({ name }) => name),
    otherLines: lines.filter((line) => !isBlank(line)).map((line) => line.trim()),
  };
}

// Turns the edits that a model wrote as text into calls, so that they pass the same policy as any other.

import { prompt } from "../core/prompts.ts";
import type { Block } from "../edits/blocks.ts";
import { withOldDocumentation } from "../edits/docstrings.ts";
import { type Merged, merge } from "../edits/merge.ts";
import type { ParsedSource } from "../edits/refit.ts";
import { replace } from "../edits/replace.ts";
import { shareKept } from "../edits/slips.ts";
import { isWholeFile } from "../edits/whole-file.ts";
import { languageOf } from "../languages/syntax.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { addedSyntaxError, load } from "../tools/files.ts";
import { locateExisting } from "../tools/places.ts";
import type { ToolRequest } from "../tools/tool.ts";
import type { Situation } from "./intent.ts";

export interface TextEdits {
  calls: ToolRequest[];
  /** Why something that was meant as an edit is none. */
  problem?: string;
  /** The reply only gave back code as the file has it. */
  copied?: boolean;
}

type Code = Extract<Block, { kind: "code" }>;
type Swap = Extract<Block, { kind: "swap" }>;

const MAX_BLOCKS = 100;
const NOT_CODE = /^(sh|bash|shell|zsh|console|text|txt|plaintext|output|log|json)$/;

export async function textEdits(blocks: Block[], { focus, context, keepDocumentation }: Situation): Promise<TextEdits> {
  if (blocks.length > MAX_BLOCKS) return { calls: [], problem: prompt("agent#cut-off") };
  const open = (name: string): Promise<ParsedSource | undefined> =>
    // A file that cannot be opened is refused, with the reason, when the call runs.
    locateExisting(name, context)
      .then(load)
      .catch(() => undefined);
  const shown = (await Promise.all(focus.map(open))).filter((file) => file !== undefined);
  const drafts = new Map<string, { before: string; text: string }>();
  const calls: ToolRequest[] = [];
  const problems: string[] = [];
  let idle: string | undefined;
  let copied = false;

  function rewrite(block: Code, file: ParsedSource, named: boolean): Merged | undefined {
    const mayBeWhole = block.closed && (named || languageOf(file.path) || block.path);
    const whole = mayBeWhole && isWholeFile(file, block.code) ? { text: block.code } : undefined;
    if (!keepDocumentation) return whole ?? merge(file, block.code, named);
    // A whole file that was asked for without its documentation would lose it.
    const merged = merge(file, block.code, named);
    if (!merged || "problem" in merged) return whole ?? merged;
    return { text: withOldDocumentation(file.path, file.text, merged.text) };
  }

  /** Whether the block belongs in this file, be it usable or not. */
  function place(block: Code, file: ParsedSource, named: boolean): boolean {
    const alone = rewrite(block, file, named);
    if (!alone) return false;
    const draft = drafts.get(file.path);
    if ("text" in alone && alone.text === file.text) {
      [idle, copied] = [prompt("agent#unchanged", { path: file.path }), true];
      return true;
    }
    const result = (draft && rewrite(block, { ...file, text: draft.text }, named)) ?? alone;
    if ("problem" in result) problems.push(result.problem);
    else if (addedSyntaxError(file.path, file.text, result.text))
      problems.push(prompt("agent#broken", { path: file.path }));
    else drafts.set(file.path, { before: file.text, text: result.text });
    return true;
  }

  async function placeCode(block: Code): Promise<void> {
    const file = block.path ? await open(block.path) : undefined;
    const named = block.path !== undefined && !block.mentioned;
    if (!named && NOT_CODE.test(block.language) && !file?.path.endsWith(`.${block.language}`)) return;
    if (file && place(block, file, named)) return;
    // Small models make up a name, such as main.py, for the one file that they were shown.
    const mayBeShown =
      !named || (!file && !block.path?.includes("/") && blocks.filter(({ path }) => path).length === 1);
    for (const candidate of mayBeShown ? shown : []) {
      const fits =
        !isTestPath(candidate.path) && (!named || languageOf(candidate.path) === languageOf(block.path ?? ""));
      if (fits && place(block, candidate, false)) return;
    }
    if (!named) idle ??= prompt("agent#no-place");
    else if (file && isTestPath(file.path)) idle ??= prompt("agent#not-whole", { path: file.path });
    else if (file) problems.push(prompt("agent#not-whole", { path: file.path }));
    else if (block.closed) calls.push({ name: "write", arguments: { path: block.path, content: block.code } });
    else problems.push(prompt("agent#cut-off"));
  }

  function placeSwap({ path, mentioned, old, fresh }: Swap): void {
    const holder =
      path && !mentioned ? undefined : shown.find(({ text }) => replace(text, old, fresh).kind !== "no-match");
    const chosen = (shown.some((file) => file.path === path) ? path : holder?.path) ?? path ?? (old && shown[0]?.path);
    if (chosen) calls.push({ name: "edit", arguments: { path: chosen, old, new: fresh } });
    else problems.push(prompt("agent#no-place"));
  }

  for (const block of blocks) {
    if (block.kind === "code") await placeCode(block);
    else if (block.kind === "swap") placeSwap(block);
    else problems.push(prompt("agent#cut-off"));
  }
  const changesSource = [...drafts.keys()].some((path) => !isTestPath(path));
  const writes = [...drafts]
    // Beside a fix, tests that lose lines were echoed from memory.
    .filter(([path, { before, text }]) => !(changesSource && isTestPath(path) && shareKept(before, text) < 1))
    .map(([path, { text }]) => ({ name: "write", arguments: { path, content: text } }));
  const all = [...writes, ...calls];
  if (all.length > 0 || problems.length > 0) return { calls: all, problem: problems[0] };
  return { calls: [], problem: idle, copied };
}

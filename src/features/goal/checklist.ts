// Reads a Markdown task list. marked finds the lists; this file decides which items are tasks.
import assert from "node:assert";
import { Lexer, type Token, type Tokens } from "marked";
import { orUndefined } from "../../core/errors.ts";
import { decodeText, lineAt } from "../../core/text.ts";

/** Throws an error about one line of a task file. */
export type FailAt = (line: number, cause: string) => never;

export interface ChecklistTask {
  /** Done items are counted too, so that ticking one does not renumber the others. */
  number: number;
  line: number;
  task: string;
}

interface ListItem {
  line: number;
  /** What is between the brackets, or undefined with no checkbox. */
  box: string | undefined;
  text: string;
  children: ListItem[];
}

const FRONT_MATTER = /^\s*(---|\+\+\+)\n(?=[\w"' -]+[:=]|#)[\s\S]*?\n(?:\1|\.\.\.) *(?=\n|$)/;
/** Code is matched too, so that a comment inside it is left alone. */
const CODE_OR_COMMENT = /^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,})(?:[\s\S]*?^[ \t]*\1)?|`[^`\n]+`|<!--(?:[\s\S]*?-->)?/gm;
/** Bullets that Markdown does not know: "•", "-[ ]", and a checkbox with no bullet. */
const LOOSE_BULLET = /^([ \t]*)(?:[•–][ \t]+|[-*+•–]?(?=\[[ xX]{0,3}\](?![(:])))/gm;
const ITEM = /^\s*(?:[-*+]|\d+[.)])[ \t]*(?:\[ {0,3}([^\s\]]?) {0,3}\](?![(:]))?/u;
const DONE = /^[xX✓✔✅☑]$/u;
const DONE_PREFIX = /^[✓✔✅☑]/u;
const STRUCK_OUT = /^~~(?:(?!~~)[\s\S])+~~(?:\s*$|\s*[-–—(:\n])/;

/** The open items of a Markdown list, each with the lines beneath it. */
export function readChecklist(markdown: string, failAt: FailAt): ChecklistTask[] {
  const lines = withoutMetadata(markdown, failAt).replace(LOOSE_BULLET, "$1- ").split("\n");
  const tokens = new Lexer().blockTokens(lines.map((line) => line.trimEnd()).join("\n"));
  const lists = findLists(tokens, 1).map((list) => list.flatMap(flattenGroups));
  // Beside a checklist, a list with no checkboxes is only notes.
  const checklists = lists.filter((list) => list.some(hasBox));
  const items = (checklists.length > 0 ? checklists : lists).flat();
  if (items.length === 0) failAt(1, 'there is no task; a task is a line such as "- [ ] Add a flag"');
  const open = items.flatMap((item, at) => {
    const { line, box, text } = item;
    if (isDone(item) || isCancelled(item)) return [];
    if (box === undefined && checklists.length > 0) failAt(line, 'this item has no box; add "[ ]", or indent it');
    if (box) failAt(line, `"[${box}]" is neither open, "[ ]", nor done, "[x]"`);
    return text ? { number: at + 1, line, task: text } : failAt(line, "this item is empty");
  });
  return open.length > 0 ? open : failAt(items[0]?.line ?? 1, "every task is ticked already");
}

/** Ticks the open items whose text is one of `done`. Every other byte stays as it is. */
export function tickItems(markdown: string, done: string[]): string {
  const text = decodeText(Buffer.from(markdown)).replaceAll("\u00a0", " ");
  // This fails if everything is ticked already, or a task has rewritten the file.
  const items = orUndefined(() => readChecklist(text, () => assert.fail())) ?? [];
  const lines = markdown.split("\n");
  for (const finished of done) {
    const item = items.find(({ task }) => task === finished);
    if (!item) continue;
    items.splice(items.indexOf(item), 1);
    // A checkbox would turn the other items of a plain list into notes.
    const tick = (_: string, bullet: string, box?: string): string => `${bullet}${box ? "[x]" : "✅ "}`;
    lines[item.line - 1] = lines[item.line - 1]?.replace(/^(\s*(?:[-*+•–]|\d+[.)])?\s*)(\[\s*\](?![(:]))?/, tick) ?? "";
  }
  return lines.join("\n");
}

const hasBox = ({ box, children }: ListItem): boolean => box !== undefined || children.some(hasBox);
const isDone = ({ box = "", text }: ListItem): boolean => DONE.test(box) || DONE_PREFIX.test(text);
const isCancelled = ({ box, text }: ListItem): boolean => box === "-" || STRUCK_OUT.test(text);
const countLines = (text: string): number => text.split("\n").length - 1;

/** Checkboxes beneath a done item, or beneath an item with no checkbox, are tasks of their own. */
function flattenGroups(item: ListItem): ListItem[] {
  const nested = item.children.filter(hasBox).flatMap(flattenGroups);
  if (nested.length === 0 || isCancelled(item)) return [item];
  if (isDone(item)) return [item, ...nested];
  return item.box === undefined ? nested : [item];
}

/** Blanks out front matter and comments, and keeps the line numbers. */
function withoutMetadata(markdown: string, failAt: FailAt): string {
  const blank = (text: string): string => text.replace(/[^\n]+/g, "");
  const body = markdown.replace(FRONT_MATTER, blank);
  return body.replace(CODE_OR_COMMENT, (match, fence: string | undefined, offset: number) => {
    if (match === "<!--" || match.trim() === fence)
      failAt(lineAt(body, offset), `this is never closed by ${fence ?? "-->"}`);
    return match.startsWith("<!--") ? blank(match) : match;
  });
}

/** Lists that only blank lines separate count as one. A code block right after a list belongs to its last item. */
function findLists(tokens: Token[], firstLine: number): ListItem[][] {
  const lists: ListItem[][] = [];
  let current: ListItem[] | undefined;
  let line = firstLine;
  for (const token of tokens) {
    const last = current?.at(-1);
    if (token.type === "list") {
      if (!current) lists.push([]);
      current = lists.at(-1);
      let itemLine = line;
      for (const item of (token as Tokens.List).items) {
        const [marker = "", box] = ITEM.exec(item.raw) ?? [];
        const children = findLists(item.tokens, itemLine).flat();
        current?.push({ line: itemLine, box, text: item.raw.slice(marker.length).trim(), children });
        itemLine += countLines(item.raw);
      }
    } else if (token.type === "code" && last) last.text += `\n${token.raw.trimEnd()}`;
    else if (token.type !== "space") current = undefined;
    line += countLines(token.raw);
  }
  return lists;
}

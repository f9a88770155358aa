import type { Refuse } from "./task-file.ts";

export interface Item {
  /** Ticked items count too, so that ticking one renames no other. */
  number: number;
  line: number;
  task: string;
}

interface Entry {
  line: number;
  indent: number;
  /** What stands between the brackets; undefined with no box. */
  mark: string | undefined;
  lines: string[];
}

const BULLET = /^(?:[-*+•–]\s*(?=\[)|[-*+•–](?:\s+|$)|\d{1,9}[.)](?:\s+|$))/;
const BOX = /^\[\s{0,3}([^\s\]]?)\s{0,3}\](?![(:])\s*/u;
const RULE = /^[-*_=][-*_= ]{2,}$/;
const FENCE = /^(`{3,}|~{3,})/;
const TICK = /^[xX✓✔]$/;

/** The open items of a Markdown list, each with the lines beneath it. Headings and prose around it are passed over. */
export function readChecklist(text: string, refuse: Refuse): Item[] {
  const lists = listsIn(text, refuse);
  const isBoxed = ({ mark }: Entry): boolean => mark !== undefined;
  // Beside a checklist, a list with no boxes is notes.
  const checklists = lists.filter((list) => list.some(isBoxed));
  const entries = (checklists.length > 0 ? checklists : lists).flat();
  if (entries.length === 0) refuse(1, 'there is no task; a task is a line such as "- [ ] Add a flag"');
  const items = entries.flatMap(({ line, mark, lines }, at) => {
    const task = lines.join("\n").trim();
    if (mark === undefined && checklists.length > 0) refuse(line, 'this item has no box; add "[ ]", or indent it');
    if (mark && !TICK.test(mark)) refuse(line, `"[${mark}]" is neither open, "[ ]", nor done, "[x]"`);
    if (!mark && !task) refuse(line, "this item is empty");
    return mark ? [] : [{ number: at + 1, line, task }];
  });
  return items.length > 0 ? items : refuse(entries[0]?.line ?? 1, "every task is ticked already");
}

function listsIn(text: string, refuse: Refuse): Entry[][] {
  const lists: Entry[][] = [];
  let entry: Entry | undefined;
  let block: { end: string; line: number; isKept: boolean } | undefined;
  let afterBlank = false;
  for (const [index, whole] of text.split("\n").entries()) {
    const [line, rest] = [index + 1, whole.trim()];
    const indent = whole.slice(0, whole.length - whole.trimStart().length).replaceAll("\t", "    ").length;
    if (block) {
      if (block.isKept) entry?.lines.push(whole.trimEnd());
      if (block.isKept ? rest.startsWith(block.end) : rest.includes(block.end)) block = undefined;
      continue;
    }
    const fence = rest.includes("`", rest.search(/[^`]|$/)) ? undefined : FENCE.exec(rest)?.[0];
    const bullet = RULE.test(rest) ? undefined : BULLET.exec(rest)?.[0];
    const words = rest.slice(bullet?.length);
    const [box = "", mark] = BOX.exec(words) ?? [];
    const isItem = bullet !== undefined || box !== "";
    // An open box beneath a ticked item, or beneath one with no box, is a task in its own right.
    const isBeneath = entry && indent > entry.indent + (isItem ? 1 : 0) && !(box && entry.mark !== "");

    if (rest.startsWith("<!--")) {
      if (!rest.includes("-->")) block = { end: "-->", line, isKept: false };
    } else if (isItem && !isBeneath) {
      const headsGroup = entry && entry.mark === undefined && box && indent > entry.indent + 1;
      if (headsGroup) lists.at(-1)?.pop();
      if (!entry) lists.push([]);
      entry = { line, indent, mark, lines: [words.slice(box.length)] };
      lists.at(-1)?.push(entry);
    } else if (isBeneath || fence || !rest || !(afterBlank || /^#{1,6}\s/.test(rest) || RULE.test(rest))) {
      entry?.lines.push(whole.trimEnd());
      if (fence) block = { end: fence, line, isKept: true };
    } else {
      entry = undefined;
    }
    afterBlank = !rest;
  }
  return block ? refuse(block.line, `this is never closed by ${block.end}`) : lists;
}

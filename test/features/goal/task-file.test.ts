import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { PawlError } from "../../../src/core/errors.ts";
import { tickItems } from "../../../src/features/goal/checklist.ts";
import { draw } from "../../../src/features/goal/plan.ts";
import { parseTaskFile } from "../../../src/features/goal/task-file.ts";
import { readInput } from "../../../src/features/shared/task.ts";
import { never } from "../../support/folders.ts";

const texts = (text) => parseTaskFile(text, "TODO.md").tasks.map(({ task }) => task);

test.each([
  "- [ ] One\n- [ ] Two",
  "# Plan\n\nSome prose.\n\n* [ ] One  \n\n+ [] Two\n",
  "---\ntags:\n  - work\n---\n\n• One\n• Two",
  "- [ ] One <!-- not yet:\n- [ ] Drop the tables\n-->\n- [ ] Two",
  "- ~~Old~~\n- ✅ Done\n- One\n- Two",
  "- [ ] One\n- [-] Dropped\n  - [ ] part\n- [ ] ~~Old~~ (see above)\n- [ ] Two",
  "1. [ ] One\n2) [X] Done\n3. [ ] Two",
  "-[ ]One\n[ ] Two",
  "  - [\u00a0] One\n  -\t[ ]\tTwo",
  "1. One\n2. Two",
  "\x1b[32m- [ ] One\x1b[0m\n- [ ] Two",
  "- [ ] One\n## Later\n- [ ] Two\n\nNotes:\n- no task\n- [nor](this)",
  "- [x] Done\n  - [ ] One\n- [ ] Two",
  "- Server\n  - [ ] One\n- Client\n  - [ ] Two",
  "```\n- [ ] example\n```\n<!--\n- [ ] later\n-->\n- [ ] One\n\n---\n- [ ] Two",
  "- [ ] One\n\nFor example:\n```\n- [ ] example\n```\n- [ ] Two",
])("a checklist as people type it: %j", (text) => {
  expect(texts(text)).toEqual(["One", "Two"]);
});

test("what is beneath an item is part of it, and each item comes after the one before", () => {
  const text = "- [x] Old\n- [ ] One\n  more\n  - [ ] detail\n  ```\n  - [ ] code\n  ```\n- [ ] Two";
  expect(parseTaskFile(text, "TODO.md").tasks).toEqual([
    { id: "2", task: "One\n  more\n  - [ ] detail\n  ```\n  - [ ] code\n  ```", needs: [], after: [] },
    { id: "3", task: "Two", needs: [], after: ["2"] },
  ]);
});

test("JSON may have comments, trailing commas, numbers for ids and one item for a list", () => {
  const text = '// mine\n[{"id": 1, "task": "One"}, {"id": "b", "task": "Two", "needs": 1, "scope": "src",},]';
  expect(parseTaskFile(text, "plan").tasks).toEqual([
    { id: "1", task: "One", needs: [] },
    { id: "b", task: "Two", needs: ["1"], scope: ["src"] },
  ]);
});

test("null stands for none, and a need may differ from its id in letter case", () => {
  const tasks = [
    { id: "total", task: "One", acceptance: null },
    { id: "b", task: "Two", needs: ["TOTAL", "total"] },
  ];
  expect(parseTaskFile(JSON.stringify({ goal: null, tasks }), "plan")).toMatchObject({
    goal: "",
    tasks: [{ acceptance: [] }, { needs: ["total"] }],
  });
});

test.each([
  ["\ufeff- [ ] One\r\n  more\r\n* [] Two\r\n", "\ufeff- [x] One\r\n  more\r\n* [] Two\r\n"],
  [
    "```\n- [ ] One\n  more\n```\n- Group\n\n  - [ ] One\n    more",
    "```\n- [ ] One\n  more\n```\n- Group\n\n  - [x] One\n    more",
  ],
  ["1. Two\n2. One\n  more\n", "1. Two\n2. ✅ One\n  more\n"],
  ["- [x] One\n  more", "- [x] One\n  more"],
])("ticking changes only the item's box: %j", (before, after) => {
  expect(tickItems(before, ["One\n  more"])).toBe(after);
});

test("issues from gh are tasks, and closed ones are not", () => {
  const issues = [
    { number: 12, title: "Totals", body: "Two\r\nmugs", labels: [] },
    { number: 9, title: "Old", state: "CLOSED" },
  ];
  expect(parseTaskFile(JSON.stringify(issues), "-").tasks).toEqual([
    { id: "12", issue: "#12", task: "Totals\n\nTwo\nmugs", needs: [] },
  ]);
});

test("a beads export keeps its priorities and blockers, less epics and what waits on a deferred issue", () => {
  const bead = (id, more, ...links) =>
    JSON.stringify({
      id,
      title: id,
      status: "open",
      priority: 2,
      ...more,
      dependencies: links.map(([type, depends_on_id]) => ({ type, depends_on_id })),
    });
  const lines = [
    bead("epic", {}, ["blocks", "first"]),
    bead("child", {}, ["parent-child", "epic"], ["blocks", "old"], ["related", "last"]),
    bead("last", {}, ["blocks", "epic"]),
    bead("first", { priority: 0 }),
    bead("old", { status: "closed" }),
    bead("later", { status: "deferred" }),
    bead("then", {}, ["blocks", "later"]),
  ];
  const { tasks } = parseTaskFile(`${lines.join("\n")}\n`, "issues.jsonl");
  expect(tasks.map(({ id, needs }) => [id, ...needs])).toEqual([["first"], ["child", "first"], ["last", "child"]]);
});

const json = (second) => `\n{"tasks": [\n{"id": "a", "task": "A"},\n${second}\n]}`;

test.each([
  [json('{"id": "b" "task": "B"}'), "line 4: this is not valid JSON: comma expected"],
  [json('{"id": "b"}'), "line 4: task: it is missing"],
  [json('{"id": "b", "task": " "}'), "line 4: task: it is empty"],
  [json('{"id": "b", "task": "B",\n"test": "true"}'), 'line 5: unknown key "test"'],
  [json('{"id": "b", "task": "B",\n"needs": ["a"],\n"needs": []}'), 'line 6: "needs" is given twice'],
  [json('{"id": "a", "task": "B"}'), 'line 4: two tasks have the id "a"'],
  [json('{"id": "b", "task": "B", "needs": ["c"]}'), 'line 4: task "b" needs "c"'],
  [json('{"id": "b", "task": "B", "needs": ["b"]}'), "line 4: the tasks form a cycle"],
  [json('{"id": "ab", "task": "B"}, {"id": "AB", "task": "C"}, {"id": "d", "task": "D", "needs": "Ab"}'), 'needs "Ab"'],
  ['[{"number": 1, "title": "A"},\n{"title": "B"}]', "line 2: number: it is missing"],
  ['{"tasks": []}', "line 1: the plan is empty"],
  ['{"version": 2, "tasks": []}', "newer Pawl"],
  [`{"tasks": ${"[".repeat(100_000)}`, "nested too deeply"],
  ["", "line 1: there is no task"],
  ["- [ ] One\n- Two", "line 2: this item has no box"],
  ["- [ ] One\n- [?] Two", 'line 2: "[?]" is neither'],
  ["# A\n\n- Group\n\n  - [ ] One\n    more\n\n  - [?] Two", "line 8:"],
  ["- [ ] One\n- [ ]", "line 2: this item is empty"],
  ["\n- [x] One", "line 2: every task is ticked"],
  ["- [ ] One\n```\n- [ ] Two", "line 2: this is never closed"],
  ["- [ ] One\n".repeat(2001), "line 2001: the plan has over 2000 tasks"],
])("a bad file is refused with its line and cause: %#", (text, message) => {
  expect(() => parseTaskFile(text, "plan")).toThrow(message);
});

test("any text gives a plan or a clear error", () => {
  const pieces = fc.constantFrom(...'- |[ ]|[x]|\n|  |```|a|{|}|[|]|"tasks"|"id"|"task"|:|,|1|null|<!--'.split("|"));
  const property = fc.property(fc.array(pieces, { maxLength: 30 }), (parts) => {
    try {
      expect(texts(parts.join("")).every(Boolean)).toBe(true);
    } catch (error) {
      expect(error).toBeInstanceOf(PawlError);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
});

test("a task's text never becomes Mermaid syntax", () => {
  const { mermaid, text } = draw([
    { id: "end", task: 'Say "hi"]\nclick', needs: [] },
    { id: "b", task: "B", needs: ["end"] },
  ]);
  expect(mermaid).toBe('flowchart TD\n  t1["end: Say #34;hi#34;#93; click"]\n  t2["b: B"]\n  t1 --> t2');
  expect(text).toContain("2  b    B  ← end");
});

test("a list without end is refused at its limit", async () => {
  const endless = new Readable({ read: () => endless.push("- [ ] More.\n".repeat(9999)) });
  await expect(readInput("-", 4, { stdin: endless, signal: never })).rejects.toThrow("over 4 MiB");
});

test("bytes that are not UTF-8 are refused with their line", async () => {
  const stdin = Readable.from([Buffer.from("- One\n- Café", "latin1")]);
  await expect(readInput("-", 4, { stdin, signal: never })).rejects.toThrow("line 2 is not UTF-8");
});

import fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { ProgressDisplay, Screen, wrap } from "../../src/cli/screen.ts";
import { displayWidth, table, truncate } from "../../src/features/shared/columns.ts";
import { folder } from "../support/folders.ts";

const ESCAPES = "a\x1b[2J\x1b]0;title\x07b\x9b31mc\rd\u202ee";

function terminal(env = {}, stream = {}) {
  for (const [name, value] of Object.entries({ TERM: "xterm", NO_COLOR: "", ...env })) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const written = [];
  const write = (text) => written.push(text);
  return { written, screen: new Screen({ isTTY: true, columns: 60, on() {}, write, ...stream }) };
}

test.each([
  ["", "\x1b[32mabcde\x1b[0m\n"],
  ["1", "abcde\n"],
])("a terminal gets Pawl's colours alone (NO_COLOR=%s)", (NO_COLOR, expected) => {
  const { screen, written } = terminal({ NO_COLOR });
  screen.print(screen.paint("good", `${ESCAPES}\x1b`));
  expect(written).toEqual([expected]);
});

test("data is never wrapped, shows its control characters, and means the same", () => {
  const { screen, written } = terminal();
  const text = `${"word ".repeat(20)}${ESCAPES}`;
  screen.printData(JSON.stringify(text));
  screen.printData("+one\x1b[8m\r\n\f+two\r");
  expect(written[0]).toMatch(/^[ -~]+\n$/);
  expect([JSON.parse(written[0]), written[1]]).toEqual([text, "+one\\u001b[8m\r\n\f+two\r\n"]);
});

test("a file gets data exactly, and a write that fails is an error", () => {
  const file = `${folder()}/change.patch`;
  const print = (flags) => {
    const fd = fs.openSync(file, flags);
    onTestFinished(() => fs.closeSync(fd));
    terminal({}, { isTTY: false, fd }).screen.printData(ESCAPES);
  };
  print("w");
  expect(fs.readFileSync(file, "utf8")).toBe(`${ESCAPES}\n`);
  expect(() => print("r")).toThrow(/EBADF/);
});

test.each([
  ["between words", "one two three four five six seven eight", "one two three four five six\nseven eight"],
  ["beside a label", "failed  The budget of 2 rounds is spent", "failed  The budget of 2 rounds\n        is spent"],
  ["under a long label", "✓ author:reachable  Reached it at last", "✓ author:reachable\n    Reached it at last"],
  ["beside a bullet", "- one two three four five six seven", "- one two three four five six\n  seven"],
  [
    "by what is seen",
    "\x1b[31merror\x1b[0m  日本語 日本語 日本語 日本語",
    "\x1b[31merror\x1b[0m  日本語 日本語 日本語\n       日本語",
  ],
  ["not in a command", "Take it: pawl apply m5x2k9ab41f0 --undo", "Take it:\npawl apply m5x2k9ab41f0 --undo"],
  [
    "with less indent before a long word",
    `error  see ${"x".repeat(28)} now`,
    `error  see\n  ${"x".repeat(28)}\n       now`,
  ],
  ["not in a word", `see ${"x".repeat(40)}`, `see\n${"x".repeat(40)}`],
  ["not in code", `\`\`\`\n${"x ".repeat(20)}\n\`\`\``, `\`\`\`\n${"x ".repeat(20)}\n\`\`\``],
])("lines break %s", (_, text, expected) => expect(wrap(text, 30)).toBe(expected));

test("a narrow table drops its optional columns, and cuts the last", () => {
  const rows = [
    ["ID", "PLACE", "TASK"],
    ["a1", "日本語", "Accept ISO dates in parseDate"],
  ];
  const at = (columns) => table(rows, { columns, optional: [1], oneLine: true });
  expect(at(80)).toEqual(["ID  PLACE   TASK", "a1  日本語  Accept ISO dates in parseDate"]);
  expect(at(24)).toEqual(["ID  TASK", "a1  Accept ISO dates in…"]);
  expect(displayWidth(truncate("日本語日本語", 6))).toBe(5);
});

test("a warning that repeats is shown once", () => {
  const { screen, written } = terminal({ TERM: "dumb" });
  const progress = new ProgressDisplay(screen);
  for (const text of ["Down.", "Down.", "Up."]) progress.show({ type: "warning", text });
  expect(written).toEqual(["warning  Down.\n", "warning  Up.\n"]);
});

test("a terminal gets one live line, which answers Ctrl-C", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const { screen, written } = terminal();
  const progress = new ProgressDisplay(screen);
  progress.show({ type: "phase", phase: "code", round: 2 });
  progress.show({ type: "reply", usage: { inputTokens: 1000, outputTokens: 200 } });
  vi.advanceTimersByTime(3000);
  expect(written.at(-1)).toContain("code, round 2 · 1,200 tokens · 3 s");
  progress.stopping();
  vi.advanceTimersByTime(100);
  expect(written.at(-1)).toContain("stopping");
});

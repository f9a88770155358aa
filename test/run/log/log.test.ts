import fs from "node:fs";
import { expect, test } from "vitest";
import { brokenLink, EventLog, logFile, readLog } from "../../../src/run/log/log.ts";
import { folder } from "../../support/folders.ts";

function logOf(...texts) {
  const dir = folder();
  const log = new EventLog(dir);
  for (const text of texts) log.append({ type: "note", text });
  return dir;
}

test("an edited or missing line breaks the chain", () => {
  const dir = logOf("one", "two", "three");
  const text = fs.readFileSync(logFile(dir), "utf8");
  expect(brokenLink(dir)).toBeUndefined();
  fs.writeFileSync(logFile(dir), text.replace("one", "uno"));
  expect(brokenLink(dir)).toBe(2);
  fs.writeFileSync(logFile(dir), text.slice(text.indexOf("\n") + 1));
  expect(brokenLink(dir)).toBe(1);
});

test("a line that a crash cut short is dropped, and the chain goes on", () => {
  const dir = logOf("één");
  fs.appendFileSync(logFile(dir), '{"v":1,"at');
  new EventLog(dir).append({ type: "note", text: "two" });
  expect(readLog(dir).map((entry) => entry.text)).toEqual(["één", "two"]);
  expect(brokenLink(dir)).toBeUndefined();
});

test("a log of a newer format is refused", () => {
  const dir = folder({ "events.jsonl": '{"v":99}\n' });
  expect(() => readLog(dir)).toThrow("newer Pawl");
});

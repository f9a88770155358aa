import fs from "node:fs";
import path from "node:path";
import { folder } from "../support/folders.ts";

const program = fs.readFileSync(path.join(import.meta.dirname, "scripted.mjs"));

/** An agent that follows `script`: its entry for [agents], and what it has been told. */
export function scriptedAgent(script = {}, more = (_dir) => ({})) {
  const dir = folder({ "agent.mjs": program, "script.json": JSON.stringify(script), "log.jsonl": "" });
  const logged = (key) =>
    fs
      .readFileSync(path.join(dir, "log.jsonl"), "utf8")
      .split("\n")
      .flatMap((line) => (line ? [JSON.parse(line)[key]] : []))
      .filter((value) => value !== undefined);
  return {
    dir,
    logged,
    settings: { command: process.execPath, args: [path.join(dir, "agent.mjs"), dir], write: [dir], ...more(dir) },
  };
}

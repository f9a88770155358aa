// A lane that keeps failing sits out automatic choices for a while. One that the user names is always tried.
import fs from "node:fs";
import type { Lane } from "../../config/lanes.ts";
import { sha256 } from "../../core/digest.ts";
import { readText, writeWhole } from "../../os/files.ts";
import { userPath } from "../../os/folders.ts";

type Answerer = Pick<Lane, "model" | "base_url">;

const VERSION = 1;
const FAILURES_IN_A_ROW = 3;
const BENCH_MS = 15 * 60_000;

export function isBenched(lane: Answerer, now: number = Date.now()): boolean {
  const { failures, at } = recordOf(lane);
  return failures >= FAILURES_IN_A_ROW && now - at < BENCH_MS;
}

/** One success clears the record. */
export function noteResult(lane: Answerer, ok: boolean): void {
  if (ok) fs.rmSync(fileOf(lane), { force: true });
  else
    writeWhole(
      fileOf(lane),
      JSON.stringify({ version: VERSION, failures: recordOf(lane).failures + 1, at: Date.now() }),
    );
}

function recordOf(lane: Answerer): { failures: number; at: number } {
  try {
    const record = JSON.parse(readText(fileOf(lane)) ?? "{}");
    if (record.version === VERSION) return record;
  } catch {
    // A damaged record benches nobody.
  }
  return { failures: 0, at: 0 };
}

function fileOf({ model, base_url }: Answerer): string {
  return userPath("state", "bench", `${sha256(JSON.stringify([model, base_url])).slice(0, 16)}.json`);
}

// Memory's two places in the loop. Neither can fail a run, and neither loads anything unless it has work.
import { once } from "node:events";
import fs from "node:fs";
import { explain } from "../../core/errors.ts";
import type { Task } from "../../core/task.ts";
import type { TestRunner } from "../../testing/test-runner.ts";
import type { Ratchet } from "../ratchet.ts";
import type { RunContext } from "../record.ts";
import { memoryDir } from "./place.ts";
import { lessonsOf } from "./teach.ts";

export interface Recalled {
  notes: string[];
  ids: string[];
}

/** Set on the project of a run that replays an earlier one. It learns nothing, and must not be told the answer. */
export interface Replay {
  /** The runs whose lessons are hidden, and the time after which all runs' are. */
  hindsight?: { runs: string[]; since: number };
}

/** The user's instructions and the entries that bear on the task, for the author's first request. */
export async function recall(run: RunContext & Replay, task: Task): Promise<Recalled> {
  const { instructions, memory } = run.config;
  const notes = instructions?.trim() ? [instructions.trim()] : [];
  try {
    if (memory.limit > 0 && fs.existsSync(memoryDir(run))) {
      const { relevantEntries } = await import("./recall.ts");
      // LanceDB and the lock heed no signal.
      const halted = once(run.signal, "abort").then((): Recalled => ({ notes: [], ids: [] }));
      const recalled = await Promise.race([relevantEntries(run, task), halted]);
      return { notes: [...notes, ...recalled.notes], ids: recalled.ids };
    }
  } catch (error) {
    if (!run.signal.aborted) run.emit({ type: "warning", text: `This run has no memory. ${explain(error)}` });
  }
  return { notes, ids: [] };
}

export async function learn(run: RunContext & Replay, task: Task, ratchet: Ratchet, runner: TestRunner): Promise<void> {
  if (run.hindsight) return;
  try {
    const drafts = await lessonsOf(run, task, ratchet, runner);
    if (drafts.length === 0) return;
    const [{ entryOf }, { post }] = await Promise.all([
      import("../../memory/entry.ts"),
      import("../../memory/ledger.ts"),
    ]);
    const made = await Promise.allSettled(drafts.map((draft) => entryOf({ ...draft, run: run.id })));
    // One that holds a secret is dropped, and one run is one sighting.
    const entries = new Map(made.flatMap((one) => (one.status === "fulfilled" ? [[one.value.id, one.value]] : [])));
    if (entries.size > 0) post(memoryDir(run), [...entries.values()]);
  } catch (error) {
    run.emit({ type: "warning", text: `Nothing was remembered of this run. ${explain(error)}` });
  }
}

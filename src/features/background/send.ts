import { existsSync } from "node:fs";
import { PawlError } from "../../core/errors.ts";
import { paragraphs } from "../../core/text.ts";
import { namedRun, type RunSummary, runDir, summarise } from "../../run/log/catalog.ts";
import { readInvocation } from "../../run/log/invocation.ts";
import { listRuns } from "../../run/log/listing.ts";
import { readLog } from "../../run/log/log.ts";
import { post, unread } from "../../run/log/mailbox.ts";

/** An ended or dead run, and how to take it up. */
export interface Sequel {
  earlier: RunSummary;
  /** All that the user has said and no model has heard. */
  message: string;
  /** What the earlier run's command was given, and where. */
  input: Record<string, unknown>;
  cwd: string;
}

const KINDS = ["run", "goal", "task"];

/** Hands a message to a live run, and returns its id. For any other, returns what is needed to go on with it. */
export function send(name: string, message: string): Sequel | { id: string } {
  const run = namedRun(name);
  const { id, kind } = run;
  const dir = runDir(id);
  const { input = {}, cwd = run.root } = readInvocation(dir) ?? {};
  if (!KINDS.includes(kind))
    throw new PawlError(`Run ${id} is a ${kind}, which takes no messages.`, "Send to a run, a goal or a task.");
  const unheard = (): string[] =>
    unread(dir, new Set(readLog(dir).flatMap((entry) => (entry.type === "message" ? entry.text : []))));
  const sequel = (earlier: RunSummary, ...more: string[]): Sequel => {
    requireResumable(earlier);
    return { earlier, message: paragraphs(...unheard(), ...more), input, cwd: existsSync(cwd) ? cwd : run.root };
  };
  if (run.status !== "running") return sequel(run, message);

  if (!message) throw new PawlError(`Run ${id} is still going.`, "Give a message to steer it.");
  if (input.temporal) throw new PawlError("No message reaches a goal's workers.", "Stop the goal, then send again.");
  post(dir, message);
  const now = summarise(id);
  return now && now.status !== "running" && unheard().length > 0 ? sequel(now) : { id };
}

function requireResumable({ id, kind, parent, root }: RunSummary): void {
  if (kind === "task")
    throw new PawlError(`Run ${id} was a task of a goal.`, `Send to the goal: pawl send ${parent ?? "<its id>"}`);
  if (!existsSync(root))
    throw new PawlError(`Run ${id} was made in ${root}, which is gone.`, "Move the project back there.");
  const heir = listRuns(false).find((row) => row.continues === id && row.status === "running");
  if (heir) throw new PawlError(`Run ${heir.id} is continuing ${id} already.`, `Send to ${heir.id}.`);
}

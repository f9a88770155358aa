// Going on from an earlier run, whether it was a run of its own or a goal's task.
import { PawlError } from "../../core/errors.ts";
import type { TaskState } from "../../core/events.ts";
import { prompt } from "../../core/prompts.ts";
import { clip, fence, headline, paragraphs } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import { Git } from "../../os/git.ts";
import type { Job } from "../../run/job.ts";
import { namedRun, type RunSummary, readAuthors, readableRuns, runDir, summarise } from "../../run/log/catalog.ts";
import { readLog } from "../../run/log/log.ts";
import { unread } from "../../run/log/mailbox.ts";
import { readDetails } from "../../run/log/receipt.ts";
import type { RunContext } from "../../run/record.ts";
import type { Store } from "../../workspace/store.ts";

const MAX_DIFF_CHARS = 4000;
const MAX_COMMITS = 1000;

/** `job`, starting from the earlier run's change, and with that run's diff and account for the author. */
export async function continueJob(run: RunContext, job: Job, id: string | undefined, message = ""): Promise<Job> {
  const earlier = id === undefined ? undefined : summarise(id);
  if (!earlier) return job;
  const { start = job.start, attempt = start } = earlier;
  const isTaken = earlier.applied || (await committedRuns(run.store)).has(earlier.id);
  const tree = isTaken ? job.start : await rebase(run.store, { from: start, to: attempt }, job.start);
  if (!tree)
    run.emit({
      type: "warning",
      text: `The change of run ${id} conflicts with your files, so this starts without it.`,
    });

  const { summary, question } = readDetails(runDir(earlier.id));
  const diff = tree ? clip(await run.store.diff(start, attempt), MAX_DIFF_CHARS) : "";
  const task = headline(earlier.task) || prompt("author#fix-tests");
  const background = paragraphs(
    job.background,
    prompt("goal#earlier", { task, summary: (question ?? summary) || "nothing" }),
    diff && prompt("goal#earlier-diff", { diff: fence(diff, "diff") }),
  );
  if (!tree || tree === job.start) return { ...job, background };
  // The gates might accept the draft as it is, so the author must act on a message first.
  const mustAct = earlier.status !== "failed" || question !== undefined;
  const draft = { tree, authors: readAuthors(earlier.id), summary, message: mustAct ? message : undefined };
  return { ...job, background, draft };
}

/** `onto` with a change merged in, or undefined on a conflict. */
export async function rebase(
  store: Store,
  { from, to }: { from: TreeId; to: TreeId },
  onto: TreeId,
): Promise<TreeId | undefined> {
  if (from === to) return onto;
  return from === onto ? to : store.merge(from, onto, to);
}

/** The runs that the current branch's commits name. A merge, a rebase and a squash all keep that line. */
export async function committedRuns({ repository }: Store): Promise<Set<string>> {
  const args = ["log", `-${MAX_COMMITS}`, "--format=%B", "--grep=Pawl-Run: ", "HEAD", "--"];
  const log = repository.isGit ? await Git.user(repository.root).text(args, { allow: [128] }) : "";
  return new Set(log.match(/(?<=Pawl-Run: )\w+/g));
}

/** What the user has sent to a run that no model has read. */
export function unreadMessages(id: string): string[] {
  const dir = runDir(id);
  return unread(dir, new Set(readLog(dir).flatMap((entry) => (entry.type === "message" ? entry.text : []))));
}

/** The last run in the chain of those that continue `run`. */
export function latestRun(run: RunSummary): RunSummary {
  const [next] = readableRuns(({ continues }) => continues === run.id);
  return next ? latestRun(next) : run;
}

/** The latest goal that a task's run belongs to, and the task's latest run in it. */
export function findTask(named: RunSummary): { goal: RunSummary; task: TaskState; run: RunSummary } {
  const first = named.parent ? namedRun(named.parent) : named;
  const id = first.tasks.find(({ run }) => run === named.id)?.id;
  const goal = latestRun(first);
  const task = goal.tasks.find((one) => one.id === id);
  if (task?.run) return { goal, task, run: namedRun(task.run) };
  throw new PawlError(`Run ${named.id} is no longer a task's latest result.`, `See the goal: pawl show ${goal.id}`);
}

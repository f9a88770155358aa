// `pawl tune`: the ordinary loop, run twice on each of the user's own tasks.
import type { Settings } from "../../config/layers.ts";
import { loadConfig } from "../../config/load.ts";
import {
  digestBasis,
  overlayFile,
  readOverlays,
  TUNABLE,
  type Tuned,
  tunedLayer,
  writeOverlays,
} from "../../config/overlay.ts";
import type { Budgets } from "../../config/schema.ts";
import { orUndefined, PawlError } from "../../core/errors.ts";
import { sum } from "../../core/statistics.ts";
import { plural } from "../../core/text.ts";
import type { Status } from "../../core/verdicts.ts";
import type { Job } from "../../run/job.ts";
import { readableRuns, runDir } from "../../run/log/catalog.ts";
import { readLog } from "../../run/log/log.ts";
import { readReceipt, receiptFault, type TestRecord } from "../../run/log/receipt.ts";
import type { Replay } from "../../run/memory.ts";
import { type Caller, openProject, type Project, withModels } from "../../run/project.ts";
import { type RunContext, recordRun } from "../../run/record.ts";
import { solve } from "../../run/run.ts";
import { openRepository } from "../../workspace/repository.ts";

interface TuneRequest {
  /** Each is key=value. */
  changes: string[];
  sample: number;
  promote: boolean;
  flags: Settings;
  yes: boolean;
}

export interface Tuning {
  /** The settings that were tried; with none, those in effect. */
  settings: Tuned;
  promoted: boolean;
  reason: string;
  comparison?: { current: Totals; candidate: Totals; tasks: ReplayPair[] };
}

const TEXT_KEYS = [TUNABLE.model, TUNABLE.edits, TUNABLE.prompt];

export async function tune(caller: Caller, { changes, sample, promote, flags, yes }: TuneRequest): Promise<Tuning> {
  const project = await openProject(caller, flags);
  const { root } = project.repository;
  const { open, heldOut } = pastTasks(root);
  const isActive = [...project.sources.values()].includes(overlayFile(root));
  const overlays = isActive ? readOverlays(root) : [];
  const active = overlays.at(-1)?.values ?? {};
  if (changes.length === 0) {
    const reason = `${plural(open.length, "verified run")} to try settings on, and ${heldOut.length} held out.`;
    return { settings: active, promoted: false, reason };
  }

  const settings = Object.fromEntries(changes.map(parseChange));
  const untuned = loadConfig(root, {}, { tuned: false }).config;
  const values = { ...active, ...settings };
  const changed = { sandbox: flags.sandbox, ...tunedLayer("--try", values, untuned).settings };
  const tried = { ...project, ...loadConfig(root, changed, { tuned: false }) };
  const tasks = (promote ? heldOut : open).slice(0, sample);
  if (promote && tasks.length < MIN_TASKS) {
    const reason = `Too few to tell: promotion takes ${MIN_TASKS} held-out runs, and the sample has ${tasks.length}.`;
    return { settings, promoted: false, reason };
  }
  if (tasks.length === 0) throw new PawlError("There is no verified run here to replay.", "Make some with `pawl run`.");

  const current = await withModels(project, caller, yes);
  const candidate = await withModels(tried, caller, yes);
  const { id, pairs } = await replayAll(caller, current, candidate, tasks);
  const totals = (side: "current" | "candidate"): Totals => sumReplays(pairs.map((pair) => pair[side]));
  const comparison = { current: totals("current"), candidate: totals("candidate"), tasks: pairs };
  const objection = promote
    ? whyNotPromote(pairs)
    : "Add --promote to test it on the held-out runs, and keep it if it is no worse.";
  if (objection) return { settings, comparison, promoted: false, reason: objection };

  writeOverlays(root, [...overlays, { values, basis: digestBasis(values, untuned), run: id }]);
  return { settings, comparison, promoted: true, reason: "Promoted. `pawl tune --rollback` undoes that." };
}

/** Needs no config, and no overlay that can be read. */
export async function rollBack(caller: Caller): Promise<Tuning> {
  const { root } = await openRepository(caller.cwd);
  // An overlay that cannot be read is removed whole.
  const overlays = orUndefined(() => readOverlays(root));
  if (overlays?.length === 0)
    throw new PawlError(
      "Nothing has been promoted here, so there is nothing to roll back.",
      "`pawl tune` shows the settings in effect.",
    );
  const left = overlays?.slice(0, -1) ?? [];
  writeOverlays(root, left);
  return { settings: left.at(-1)?.values ?? {}, promoted: false, reason: "Rolled back." };
}

function parseChange(change: string): [string, string | number] {
  const at = change.indexOf("=");
  if (at < 1) throw new PawlError(`"${change}" is not key=value.`, "For example: --try attempts=3.");
  const [name, value] = [change.slice(0, at).trim().toLowerCase(), change.slice(at + 1).trim()];
  const key = (Object.hasOwn(TUNABLE, name) && TUNABLE[name]) || name;
  return [key, TEXT_KEYS.includes(key) || !/\d/.test(value) ? value : Number(value)];
}

// Finds the user's verified runs, and replays them under two sets of settings.

/** A verified run, as a task that is known to have an answer. */
interface PastTask {
  id: string;
  startedAt: number;
  job: Job;
  tests?: TestRecord;
}

/** The verified runs of a checkout, newest first, each task once. Every other one is held out for promotion. */
function pastTasks(root: string): { open: PastTask[]; heldOut: PastTask[] } {
  const runs = readableRuns((start) => start.root === root && ["run", "task"].includes(start.kind));
  const verified = [...runs].filter((run) => run.status === "verified");
  const tasks = new Map<string, PastTask>();
  // Counted from the oldest, so that a new run moves no other to the other half.
  for (const { id, task, start, startedAt } of verified.reverse()) {
    const key = JSON.stringify([start, task]);
    if (!start || tasks.has(key) || receiptFault(runDir(id))) continue;
    const tests = readReceipt(runDir(id))?.tests;
    const wasPlanned = readLog(runDir(id)).some((entry) => entry.type === "phase" && entry.phase === "plan");
    const job: Job = {
      task,
      start,
      plan: wasPlanned ? "always" : "never",
      target: tests?.targets ?? [],
      editTests: tests?.editTests ?? [],
      requireIndependentReview: false,
    };
    tasks.set(key, { id, startedAt, job, tests });
  }
  const half = (parity: number): PastTask[] => [...tasks.values()].filter((_, at) => at % 2 === parity).reverse();
  return { open: half(0), heldOut: half(1) };
}

const MAX_SECONDS = 2_000_000;

/** The replays are children of one run, so that none is ever taken for the user's latest change. */
async function replayAll(
  caller: Caller,
  current: Project,
  candidate: Project,
  tasks: PastTask[],
): Promise<{ id: string; pairs: ReplayPair[] }> {
  const summed = (Object.keys(current.config.budgets) as (keyof Budgets)[]).map((key) => [
    key,
    (current.config.budgets[key] + candidate.config.budgets[key]) * (tasks.length + 1),
  ]);
  const budgets: Budgets = Object.fromEntries(summed);
  budgets.seconds = Math.min(budgets.seconds, MAX_SECONDS);
  const whole = { ...current, config: { ...current.config, budgets } };
  const runs = tasks.map(({ id }) => id);
  const pairs: ReplayPair[] = [];
  const report = await recordRun(whole, caller, { kind: "tune", task: "" }, async (run) => {
    for (const [at, task] of tasks.entries()) {
      run.emit({ type: "note", text: `Replaying run ${task.id} (${at + 1} of ${tasks.length}).` });
      const sides = { current, candidate };
      // Whichever goes second may find the server's cache warm, so they take turns.
      const order = at % 2 ? (["candidate", "current"] as const) : (["current", "candidate"] as const);
      const pair: Partial<ReplayPair> = { of: task.id };
      for (const side of order) pair[side] = await replay(sides[side], run, task, runs);
      pairs.push(pair as ReplayPair);
    }
    return { status: "unchanged" as const, reason: `Replayed ${plural(tasks.length, "run")} twice.`, pairs };
  });
  caller.signal.throwIfAborted();
  if (report.status !== "unchanged") throw new PawlError(`The replays were cut short. ${report.reason}`);
  return { id: report.id, pairs };
}

async function replay(project: Project, parent: RunContext, past: PastTask, runs: string[]): Promise<Replayed> {
  const { job, tests, startedAt } = past;
  const restored: Project & Replay = {
    ...project,
    repository: { ...project.repository, subdir: tests?.cwd ?? "" },
    config: { ...project.config, test: tests?.command, junit: tests?.junit },
    sources: new Map([...project.sources].filter(([key]) => key !== "test")),
    hiddenLessons: { runs, since: startedAt },
  };
  const { id, status, reason, usage } = await recordRun(restored, parent, { kind: "tune", task: job.task }, (run) =>
    solve(run, job),
  );
  parent.signal.throwIfAborted();
  if (status === "error") parent.emit({ type: "warning", text: reason });
  return { run: id, status, seconds: usage.seconds, tokens: usage.inputTokens + usage.outputTokens };
}

// Decides from paired replays whether candidate settings are no worse than the current ones.

interface Replayed {
  run: string;
  status: Status;
  seconds: number;
  tokens: number;
}

/** One earlier run, replayed both ways. */
interface ReplayPair {
  of: string;
  current: Replayed;
  candidate: Replayed;
}

interface Totals {
  solved: number;
  seconds: number;
  tokens: number;
}

const MIN_TASKS = 10;
/** The loss, as a share of tasks, that the evidence must rule out. */
const MARGIN = 0.2;
const Z95_ONE_SIDED = 1.645;

const isSolved = ({ status }: Replayed): boolean => status === "verified";

function sumReplays(replays: Replayed[]): Totals {
  const seconds = Number(sum(replays.map((one) => one.seconds)).toFixed(1));
  return { solved: replays.filter(isSolved).length, seconds, tokens: sum(replays.map((one) => one.tokens)) };
}

/** Why these pairs do not show that the candidate is no worse, if they do not. */
export function whyNotPromote(pairs: ReplayPair[]): string | undefined {
  // A task that neither solves, or that the current settings could not even try, compares nothing.
  const informative = pairs.filter(
    ({ current, candidate }) => current.status !== "error" && (isSolved(current) || isSolved(candidate)),
  );
  const lost = informative.filter(({ candidate }) => !isSolved(candidate)).length;
  const won = informative.filter(({ current }) => !isSolved(current)).length;
  if (lost > won) return `The candidate is worse: it lost ${lost} of the tasks and won ${won}.`;
  if (informative.length < MIN_TASKS)
    return `Too few to tell: ${MIN_TASKS} tasks must be solved by one side or the other, and ${informative.length} were.`;
  // Agresti and Min's interval for a difference of paired proportions.
  const size = informative.length + 2;
  const worst = (lost - won + Z95_ONE_SIDED * Math.sqrt(lost + won + 1 - (lost - won) ** 2 / size)) / size;
  if (worst <= MARGIN) return undefined;
  return `Too few to tell: with ${lost} lost and ${won} won, the candidate may solve ${Math.round(worst * 100)}% fewer.`;
}

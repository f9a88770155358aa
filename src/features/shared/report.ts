// Renders runs, checks and events for the terminal, and maps statuses to exit codes.

import type { RunEvent, TaskState } from "../../core/events.ts";
import { listed, plural } from "../../core/text.ts";
import type { Check } from "../doctor/check.ts";
import type { ShownRun } from "../runs/kept.ts";
import { grouped, truncate } from "./columns.ts";
import type { Paint, Tone } from "./command.ts";

type RunView = Omit<ShownRun, "task" | "root">;

const STATUSES: Record<RunView["status"] | "skipped", { exit: number; tone: Tone }> = {
  verified: { exit: 0, tone: "good" },
  unchanged: { exit: 0, tone: "good" },
  answered: { exit: 0, tone: "good" },
  unverified: { exit: 3, tone: "warn" },
  failed: { exit: 1, tone: "bad" },
  error: { exit: 2, tone: "bad" },
  stopped: { exit: 130, tone: "warn" },
  running: { exit: 0, tone: "bold" },
  skipped: { exit: 1, tone: "dim" },
  died: { exit: 2, tone: "bad" },
};

const MARKS: Record<string, [Tone, string]> = {
  pass: ["good", "✓"],
  ok: ["good", "✓"],
  fail: ["bad", "✗"],
  warn: ["warn", "!"],
  unknown: ["warn", "?"],
};

const MAX_FILES = 20;

export function exitCodeOf({ status, undelivered }: RunView): number {
  return undelivered ? STATUSES.unverified.exit : STATUSES[status].exit;
}

/** `text` in the colour of a status. */
export function paintStatus(status: keyof typeof STATUSES, paint: Paint, text: string = status): string {
  return paint(STATUSES[status].tone, text);
}

export function renderReport(run: RunView, paint: Paint): string {
  const { status, reason, changes = [], gates = [], usage } = run;
  const files = changes
    .slice(0, MAX_FILES)
    .map(
      ({ path, added, removed }) =>
        `  ${quoteLines(path)}  ${paint("good", `+${added}`)} ${paint("bad", `-${removed}`)}`,
    );
  if (changes.length > MAX_FILES) files.push(`  and ${changes.length - MAX_FILES} more`);
  const spent = usage && [
    ...(run.rounds ? [plural(run.rounds, "round")] : []),
    `${grouped(usage.inputTokens + usage.outputTokens)} tokens`,
    ...(usage.cost > 0 ? [`$${usage.cost.toFixed(3)}`] : []),
    `${usage.seconds.toFixed(1)} s`,
  ];
  const closing = [
    `${paintStatus(status, paint)}  ${quoteLines(reason ?? describePhase(run))}`.trim(),
    paint("dim", [`run ${run.id}`, ...(run.continues ? [`after ${run.continues}`] : []), ...(spent ?? [])].join(" · ")),
    nextStep(run),
  ];
  return [
    renderTasks(run, paint),
    files.join("\n"),
    renderChecks(gates, paint),
    run.notes?.map(quoteLines).join("\n"),
    closing.filter(Boolean).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function renderChecks(checks: readonly (Omit<Check, "result"> & { result: string })[], paint: Paint): string {
  const width = Math.max(0, ...checks.map((check) => check.name.length));
  const lines = checks.flatMap(({ name, result, detail, fix }) => [
    `${paint(...(MARKS[result] ?? ["dim", " "]))} ${name.padEnd(width)}  ${quoteLines(detail)}`,
    ...(fix ? [`  ${" ".repeat(width)}  ${paint("dim", fix)}`] : []),
  ]);
  return lines.join("\n");
}

/** What was done, what waits for the user, and what was not done and why. */
function renderTasks({ tasks = [] }: RunView, paint: Paint): string {
  const namesWith = (wanted: string): string[] => tasks.filter(({ status }) => status === wanted).map(taskName);
  const group = (status: "verified" | "running" | "skipped"): string[] =>
    namesWith(status).length > 0
      ? [`${paintStatus(status, paint, status.padEnd(10))}  ${listed(namesWith(status), 20)}`]
      : [];
  const problems = tasks
    .filter(({ status }) => !["verified", "running", "skipped"].includes(status))
    .map(({ status, reason, run, ...task }) => {
      const source = run ? paint("dim", ` (run ${run})`) : "";
      return `${paintStatus(status, paint, status.padEnd(10))}  ${taskName(task)}: ${quoteLines(reason)}${source}`;
    });
  return [...group("verified"), ...group("running"), ...problems, ...group("skipped")].join("\n");
}

function describePhase({ status, phase = "start" }: RunView): string {
  return status === "died" ? `Its process is gone. Its last step was: ${phase}.` : phase;
}

function nextStep({ id, kind, status, applied, commit, files, branch, tasks }: RunView): string | undefined {
  if (status === "running") return `Follow it: pawl show ${id} --follow\nSteer it: pawl send ${id} "…"`;
  if (commit) return `Committed as ${commit.slice(0, 12)}.`;
  if (applied) return `Applied, not committed. To take it back: pawl apply ${id} --undo`;
  const isUnfinished = status === "died" || status === "stopped" || (tasks?.length && status !== "verified");
  const resume = isUnfinished ? `\nGo on with it: pawl send ${id}` : "";
  if (branch)
    return `Your files are as they were. The tasks that passed are on a new branch.\nTake them: git merge ${branch}${resume}`;
  if (files?.length || status === "died")
    return `Your files are as they were. Read the change: pawl show ${id} --diff\nTake it: pawl apply ${id}${resume}`;
  return status === "stopped" && (kind === "run" || kind === "goal") ? resume.trim() : undefined;
}

/** Marks every line after the first, so that a model's text cannot pass for Pawl's own output. */
export function quoteLines(text = ""): string {
  return text.trim().replaceAll("\n", "\n    | ");
}

/** A checklist's tasks have only numbers for ids, which tell a reader nothing. */
export function taskName({ id, title }: Pick<TaskState, "id" | "title">): string {
  return title && /^\d+$/.test(id) ? `${id} (${truncate(title, 40)})` : id;
}

const oneLine = (text: string): string => truncate(text.replace(/\s+/g, " "), 100);

/** An event as one line for a person, if it is worth one. */
export function describeEvent(event: RunEvent, paint: Paint): string | undefined {
  switch (event.type) {
    case "phase":
      return event.round ? `${event.phase}, round ${event.round}` : event.phase;
    case "tests":
      return `  tests: ${event.passed} passed, ${event.failed} failed${event.skipped > 0 ? `, ${event.skipped} skipped` : ""}`;
    case "tool":
      if (event.name === "finish" && event.ok) return undefined;
      return paint("dim", `  ${event.name} ${oneLine(event.subject)}${event.ok ? "" : " (failed)"}`);
    case "gate":
      return event.result === "fail" ? `  ${paint("bad", event.name)}: ${quoteLines(event.detail)}` : undefined;
    case "task":
      return `  task ${taskName(event)}: ${paintStatus(event.status, paint)}${event.step || !event.reason ? "" : `  ${quoteLines(event.reason)}`}`;
    case "message":
      return `  heard: ${oneLine(event.text)}`;
    case "note":
      return quoteLines(event.text);
    case "warning":
      return `${paint("warn", "warning")}  ${quoteLines(event.text)}`;
    default:
      return undefined;
  }
}

// Renders runs, checks and events for the terminal, and maps statuses to exit codes.
import type { RunEvent, TaskState } from "../../core/events.ts";
import { clip, paragraphs, plural, shellQuote } from "../../core/text.ts";
import type { GateFinding } from "../../core/verdicts.ts";
import type { Check } from "../doctor/check.ts";
import { grouped, truncate } from "./columns.ts";
import type { Paint, Tone } from "./command.ts";
import type { RunView, TaskView } from "./view.ts";

type AnyStatus = RunView["status"] | TaskState["status"];

const STATUSES: Record<AnyStatus, { exit: number; tone: Tone }> = {
  verified: { exit: 0, tone: "good" },
  accepted: { exit: 0, tone: "good" },
  unchanged: { exit: 0, tone: "good" },
  answered: { exit: 0, tone: "good" },
  unverified: { exit: 3, tone: "warn" },
  waiting: { exit: 3, tone: "warn" },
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

const MAX_ROWS = 20;
const MAX_FINDINGS = 3;
/** A pass of any other gate says only that nothing is wrong. */
const ALWAYS_SHOWN = ["tests", "review"];

export const isDone = ({ status }: Pick<TaskState, "status">): boolean => STATUSES[status].tone === "good";
export const isWaiting = ({ status }: Pick<TaskState, "status">): boolean => STATUSES[status].exit === 3;
export const needsUser = (task: TaskView): boolean => !isDone(task) && !["running", "skipped"].includes(task.status);

export function exitCodeFor({ status, undelivered }: RunView): number {
  return undelivered ? STATUSES.unverified.exit : STATUSES[status].exit;
}

/** `text` in the colour of a status. */
export function paintStatus(status: keyof typeof STATUSES, paint: Paint, text: string = status): string {
  return paint(STATUSES[status].tone, text);
}

/** The closing lines of a run: the short form of `show --report`. */
export function renderReport(run: RunView, paint: Paint): string {
  const { status, reason, changes = [], usage, phase = "start" } = run;
  const files = changes.flatMap(({ path, added, removed, movedFrom, movedTo }) => {
    const name = quoteLines(movedFrom ? `${movedFrom} → ${path}` : path);
    return movedTo ? [] : `  ${name}  ${paint("good", `+${added}`)} ${paint("bad", `-${removed}`)}`;
  });
  const spent = usage && [
    ...(run.rounds ? [plural(run.rounds, "round")] : []),
    `${grouped(usage.inputTokens + usage.outputTokens)} tokens`,
    ...(usage.cost > 0 ? [`$${usage.cost.toFixed(3)}`] : []),
    `${usage.seconds.toFixed(1)} s`,
  ];
  const step = status === "died" ? `Its process is gone. Its last step was: ${phase}.` : phase;
  const closing = [
    `${paintStatus(status, paint)}  ${quoteLines(reason ?? step)}`.trim(),
    paint("dim", [`run ${run.id}`, ...(run.continues ? [`after ${run.continues}`] : []), ...(spent ?? [])].join(" · ")),
    ...nextSteps(run),
  ];
  if (status === "answered" && run.summary) return paragraphs(run.summary, closing.join("\n"));
  const differences = run.differences?.map(({ call, before, after }) => `${call}: ${before} → ${after}`);
  const notes = [
    run.summary && !run.question && `The author says: ${run.summary}`,
    ...firstRows(differences ?? [], MAX_FINDINGS),
    ...firstRows(run.findings?.map(describeFinding) ?? [], MAX_FINDINGS),
  ];
  return paragraphs(
    firstRows(files, MAX_ROWS).join("\n"),
    renderChecks(notableGates(run), paint),
    notes.flatMap((note) => (note ? quoteLines(note) : [])).join("\n"),
    renderTasks(run.tasks ?? [], paint),
    closing.join("\n"),
  );
}

export function renderChecks(checks: readonly (Omit<Check, "result"> & { result: string })[], paint: Paint): string {
  const width = Math.max(0, ...checks.map((check) => check.name.length));
  const lines = checks.flatMap(({ name, result, detail, fix }) => [
    `${paint(...(MARKS[result] ?? ["dim", " "]))} ${name.padEnd(width)}  ${quoteLines(detail)}`,
    ...(fix ? [`  ${" ".repeat(width)}  ${paint("dim", fix)}`] : []),
  ]);
  return lines.join("\n");
}

export function notableGates({ gates = [] }: Pick<RunView, "gates">): NonNullable<RunView["gates"]> {
  return gates.filter(({ name, result }) => result !== "pass" || ALWAYS_SHOWN.includes(name));
}

export function describeFinding({ path, line, text }: GateFinding): string {
  const place = `${path}${line ? `:${line}` : ""}`;
  return path && !text.includes(place) ? `${place}: ${text}` : text;
}

export function firstRows(rows: string[], max: number): string[] {
  return rows.length > max ? [...rows.slice(0, max), `  and ${rows.length - max} more`] : rows;
}

/** The tasks that need the user come last, where they stay on the screen. */
function renderTasks(tasks: TaskView[], paint: Paint): string {
  const row = (task: TaskView): string =>
    `${paintStatus(task.status, paint, task.status.padEnd(10))}  ${taskName(task)}`;
  const settled = tasks.filter((task) => !needsUser(task)).map(row);
  const open = tasks.filter(needsUser).map((task) => {
    const [finding] = task.findings ?? [];
    const { status, reason = "", question, summary = "" } = task;
    const words = status === "unverified" && clip(question ?? summary, 400);
    const lines = [
      (status === "waiting" && question) || truncate(reason, 300),
      finding && clip(describeFinding(finding), 400),
      words && `The author says: ${words}`,
    ];
    const indented = [...lines, nextCommand(task)?.join(": ")].flatMap((line) =>
      line ? `    ${quoteLines(line)}` : [],
    );
    return [row(task), ...indented].join("\n");
  });
  return paragraphs(firstRows(settled, MAX_ROWS).join("\n"), ...open);
}

/** What to do about a task that needs the user, and the command for it. */
export function nextCommand(
  task: Pick<TaskView, "run" | "gates"> & { status: AnyStatus },
): [string, string] | undefined {
  const { status, run, gates } = task;
  // Without gates, its run is stored on a worker, and only the goal can be sent to.
  if (!run || !gates) return undefined;
  if (status === "unverified") return ["Accept it", `pawl accept ${run}`];
  return [status === "waiting" ? "Answer it" : "Try again with a hint", `pawl send ${run} "…"`];
}

function nextSteps(run: RunView): string[] {
  const { id, kind, status, applied, commit, files, branch, tasks, question, pullRequest } = run;
  if (status === "running") return [`Follow it: pawl show ${id} --follow`, `Steer it: pawl send ${id} "…"`];
  const hasChange = Boolean(files?.length) || status === "died";
  const isCutShort =
    ["died", "stopped"].includes(status) || tasks?.some((task) => !isDone(task) && !(isWaiting(task) && task.gates));
  let take: string | false = hasChange && `Your files are as they were. Take the change: pawl apply ${id}`;
  if (status === "unverified" && !tasks?.some(needsUser))
    take &&= `Your files are as they were. Accept it: pawl accept ${id}`;
  if (branch) take = `Your files are as they were. Take what passed: git merge ${shellQuote(branch)}`;
  else if (commit) take = `Committed as ${commit.slice(0, 12)}.`;
  else if (applied) take = `Applied. Commit it: pawl apply ${id} --commit\nOr take it back: pawl apply ${id} --undo`;
  const steps = [
    (hasChange || tasks?.length) && `Read more: pawl show ${id} ${tasks || applied ? "--report" : "--diff"}`,
    take,
    pullRequest && `Pull request: ${pullRequest}`,
    question && `Answer it: pawl send ${id} "…"`,
    isCutShort && (kind === "run" || kind === "goal") && `Go on with what is left: pawl send ${id}`,
  ];
  return steps.filter((step) => typeof step === "string" && step !== "") as string[];
}

/** Marks every line after the first, so that a model's text cannot pass for Pawl's own output. */
function quoteLines(text = ""): string {
  return text.trim().replaceAll("\n", "\n    | ");
}

const taskName = ({ id, title }: Pick<TaskState, "id" | "title">): string => oneLine(title ?? id);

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
      return `  ${paintStatus(event.status, paint, event.status.padEnd(10))}  ${taskName(event)}`;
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

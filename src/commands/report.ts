// How runs and checks look to a person, and how they exit.
import { plural } from "../core/text.ts";
import type { Check } from "../flows/doctor/check.ts";
import type { Shown } from "../flows/kept.ts";
import type { Paint, Tone } from "./command.ts";

type Viewed = Omit<Shown, "task" | "root">;

const STATUSES: Record<Viewed["status"], { exit: number; tone: Tone }> = {
  verified: { exit: 0, tone: "good" },
  unchanged: { exit: 0, tone: "good" },
  unverified: { exit: 3, tone: "warn" },
  failed: { exit: 1, tone: "bad" },
  error: { exit: 2, tone: "bad" },
  stopped: { exit: 130, tone: "warn" },
  running: { exit: 0, tone: "bold" },
  died: { exit: 2, tone: "bad" },
};

const MARKS: Record<string, [Tone, string]> = {
  pass: ["good", "✓"],
  ok: ["good", "✓"],
  fail: ["bad", "✗"],
  warn: ["warn", "!"],
  unknown: ["warn", "?"],
};

const MOST_FILES = 20;

export function exitCodeOf({ status, undelivered }: Viewed): number {
  return undelivered ? STATUSES.unverified.exit : STATUSES[status].exit;
}

export function renderReport(run: Viewed, paint: Paint): string {
  const { status, reason, changes = [], gates = [], usage } = run;
  const files = changes
    .slice(0, MOST_FILES)
    .map(({ path, added, removed }) => `  ${path}  ${paint("good", `+${added}`)} ${paint("bad", `-${removed}`)}`);
  if (changes.length > MOST_FILES) files.push(`  and ${changes.length - MOST_FILES} more`);
  const spent = usage && [
    plural(run.rounds ?? 0, "round"),
    `${(usage.inputTokens + usage.outputTokens).toLocaleString("en")} tokens`,
    ...(usage.cost > 0 ? [`$${usage.cost.toFixed(3)}`] : []),
    `${usage.seconds.toFixed(1)} s`,
  ];
  const closing = [
    `${paint(STATUSES[status].tone, status)}  ${reason ?? ""}`.trim(),
    paint("dim", [`run ${run.id}`, ...(spent ?? [])].join(" · ")),
    nextStep(run),
  ];
  return [files.join("\n"), renderChecks(gates, paint), closing.filter(Boolean).join("\n")]
    .filter(Boolean)
    .join("\n\n");
}

export function renderChecks(checks: readonly (Omit<Check, "result"> & { result: string })[], paint: Paint): string {
  const width = Math.max(0, ...checks.map((check) => check.name.length));
  const lines = checks.flatMap(({ name, result, detail, fix }) => [
    `${paint(...(MARKS[result] ?? ["dim", " "]))} ${name.padEnd(width)}  ${detail}`,
    ...(fix ? [`  ${" ".repeat(width)}  ${paint("dim", fix)}`] : []),
  ]);
  return lines.join("\n");
}

function nextStep({ id, status, applied, commit, files }: Viewed): string | undefined {
  if (commit) return `Committed as ${commit.slice(0, 12)}.`;
  if (applied) return `Applied, not committed. To take it back: pawl apply ${id} --undo`;
  if (files?.length || status === "died")
    return `Your files are as they were. Read the change: pawl show ${id} --diff\nTake it: pawl apply ${id}`;
  return status === "error" ? "Check your set-up: pawl doctor" : undefined;
}

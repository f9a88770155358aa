// `show --report`: a run or a goal as Markdown, fit for a pull request's body.
import { clip, fence, headline, paragraphs, plural, printable } from "../../core/text.ts";
import { truncate } from "../shared/columns.ts";
import { describeFinding, firstRows, isDone, needsUser, nextCommand, notableGates } from "../shared/report.ts";
import type { RunView, TaskView } from "../shared/view.ts";

const MAX_ROWS = 10;
/** GitHub refuses a body of over 65,536 characters. */
const MAX_CHARS = 60_000;

/** What needs the user comes first. */
export function renderMarkdown(run: RunView): string {
  const { id, status, reason = "It has not ended.", tasks, files = [], question } = run;
  const sections = (title: string, chosen: TaskView[] = []): string[] =>
    chosen.length > 0 ? [`## ${title}`, ...chosen.map(taskSection)] : [];
  const notRun = tasks?.filter((task) => !isDone(task) && !needsUser(task)) ?? [];
  const isOpen = !tasks && !run.applied && (question || status === "unverified");
  const parts = [
    `# ${escapeText(reportTitle(run))}`,
    `**${status}**: ${escapeText(reason)}`,
    isOpen && command({ status: question ? "waiting" : status, run: id, gates: run.gates }),
    evidence(run),
    ...sections("Needs you", tasks?.filter(needsUser)),
    ...sections("Done", tasks?.filter(isDone)),
    list(
      "## Not run\n",
      notRun.map(({ id, title = id, reason = "" }) => escapeText(`${title}: ${reason}`)),
    ),
  ];
  const footer = `Pawl run ${code(id)}, ${plural(files.length, "file")} changed. To check its receipt: ${code(`pawl verify ${id}`)}`;
  // Whole sections are left out, so that no code fence stays open.
  let room = MAX_CHARS;
  const fitting = parts.filter((part) => {
    room -= (part || "").length + 2;
    return room > 0;
  });
  const cut = room <= 0 && `The rest is too long to show here. See ${code(`pawl show ${id} --json`)}.`;
  return printable(paragraphs(...fitting, cut, footer));
}

export function reportTitle({ task = "", tasks = [] }: RunView): string {
  // A task list has no title of its own, and its run is named after its first tasks.
  const isList = tasks.length > 1 && task.startsWith(`${tasks[0]?.title}; `);
  if (isList) return `${tasks.filter(isDone).length} of ${plural(tasks.length, "task")} from the list`;
  return headline(task.trim().split("\n")[0] ?? "") || "Fix the failing tests";
}

function taskSection(task: TaskView): string {
  const { id, title = id, status, reason = "", files = [], merged } = task;
  const where = merged ? "" : " Not part of this change.";
  return paragraphs(
    `### ${escapeText(title)}`,
    `**${status}**: ${escapeText(truncate(reason, 600))}${files.length > 0 ? where : ""}`,
    evidence(task),
    files.length > 0 && `Files: ${firstRows(files.map(code), MAX_ROWS).join(", ")}`,
    needsUser(task) && command(task),
  );
}

function command(task: Parameters<typeof nextCommand>[0]): string | undefined {
  const next = nextCommand(task);
  return next && `${next[0]}: ${code(next[1])}`;
}

/** The author's account, what the gates saw, and what nobody checked. */
function evidence(run: Omit<TaskView, "status">): string {
  const { summary, question = summary, differences = [], unrun = [], unchecked = [], findings = [] } = run;
  const gates = notableGates(run).filter(({ detail }) => !run.reason?.includes(detail));
  const unrunLines = [...new Set(unrun.map(({ path }) => path))].map((file) => {
    const lines = unrun.filter(({ path }) => path === file).map(({ line }) => String(line));
    return `No test runs ${code(file)}, line ${firstRows(lines, MAX_ROWS).join(", ")}`;
  });
  const notes = findings.map((finding) => {
    const text = clip(describeFinding(finding), 1500);
    return `${finding.gate}:${text.includes("\n") ? `\n${fence(text).replace(/^/gm, "  ")}` : ` ${escapeText(text)}`}`;
  });
  return paragraphs(
    question && escapeText(question).replace(/^/gm, "> "),
    list(
      "Checks:",
      gates.map(({ name, result, detail }) => `${name} (${result}): ${escapeText(detail)}`),
    ),
    list(
      "Behaviour that changed:",
      differences.map(({ call, before, after }) => `${code(call)}: ${code(before)} → ${code(after)}`),
    ),
    list("Not checked:", [...unrunLines, ...unchecked.map(escapeText)]),
    list("Findings:", notes, 5),
  );
}

function list(heading: string, items: string[], max: number = MAX_ROWS): string {
  const rows = items.map((item) => `- ${item}`);
  return rows.length > 0 ? [heading, ...firstRows(rows, max)].join("\n") : "";
}

/** Keeps code spans, and stops anything else from becoming HTML, a link, a heading, a mention or an issue's number. */
function escapeText(text: string): string {
  return text.replace(/(?<!`)`[^`\n]+`(?!`)|[\\`<[]|^\s*[#~=>]|[@#](?=\w)/gm, (match) => {
    if (match.length > 2 && match.startsWith("`")) return match;
    return /^[@#]$/.test(match) ? `\\${match}&#8203;` : match.replace(/\S/, "\\$&");
  });
}

function code(text: string): string {
  const line = clip(text, 300).replace(/\s+/g, " ");
  const ticks = "`".repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `${ticks}${line}${ticks}`;
}

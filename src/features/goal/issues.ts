// Turns a tracker's output into tasks: `gh issue list --json`, or `bd export` from beads.
import * as z from "zod";
import { paragraphs } from "../../core/text.ts";
import type { GoalTask } from "./plan.ts";

const text = z.string().nullish();

/** Trackers print many more fields, which are ignored. */
export const issueSchema = z
  .object({
    title: z.string().trim().min(1, "it is empty"),
    // GitHub
    number: z.int().optional(),
    body: text,
    state: text,
    // beads
    id: text,
    description: text,
    design: text,
    acceptance_criteria: text,
    status: text,
    priority: z.number().nullish(),
    dependencies: z.array(z.object({ depends_on_id: text, type: text })).nullish(),
  })
  .refine(({ number, id }) => number !== undefined || id, { path: ["number"], message: "it is missing" });

type Issue = z.output<typeof issueSchema>;

const DONE = /^(closed|merged|tombstone)$/i;
const NOT_NOW = /^(deferred|pinned)$/i;

const issueId = ({ number, id }: Issue): string => String(number ?? id);
const links = ({ dependencies }: Issue, kind: string): string[] =>
  (dependencies ?? []).flatMap(({ type, depends_on_id }) => (type === kind && depends_on_id) || []);

/** The open issues, most urgent first. An epic is done through its children. */
export function issuesToTasks(issues: Issue[]): GoalTask[] {
  const open = issues.filter(({ state, status }) => !DONE.test(state ?? status ?? ""));
  const withId = (ids: string[]): Issue[] => ids.flatMap((id) => open.filter((issue) => issueId(issue) === id));
  const epics = new Set(issues.flatMap((issue) => links(issue, "parent-child")));
  const childrenOf = (id: string): string[] =>
    open.filter((issue) => links(issue, "parent-child").includes(id)).map(issueId);

  let tasks = open
    .filter((issue) => !epics.has(issueId(issue)) && !NOT_NOW.test(issue.status ?? ""))
    .sort((one, other) => (one.priority ?? 0) - (other.priority ?? 0))
    .map((issue): GoalTask => {
      const { number, title, body, description, design, acceptance_criteria: acceptance } = issue;
      const blockers = [issue, ...withId(links(issue, "parent-child"))].flatMap((one) => links(one, "blocks"));
      const needs = withId(blockers)
        .map(issueId)
        .flatMap((id) => (epics.has(id) ? childrenOf(id) : id));
      return {
        id: issueId(issue),
        task: paragraphs(title, ...[body, description, design].map((part) => part?.replaceAll("\r", "").trim())),
        needs: [...new Set(needs)],
        acceptance: acceptance ? [acceptance] : undefined,
        issue: number === undefined ? issueId(issue) : `#${number}`,
      };
    });
  // An issue that waits on a deferred one is left for later too.
  for (let count = 0; count !== tasks.length; ) {
    count = tasks.length;
    const ids = new Set(tasks.map(({ id }) => id));
    tasks = tasks.filter(({ needs }) => needs.every((need) => ids.has(need)));
  }
  return tasks;
}

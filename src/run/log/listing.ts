// The runs as a table. Of a log that has ended only the first line and the last few are read, as there are thousands.
import fs from "node:fs";
import { userPath } from "../../os/folders.ts";
import { type RunSummary, runIds, summarise } from "./catalog.ts";
import { headline } from "./headline.ts";
import { entryOf, LOG_NAME } from "./log.ts";

export type RunRow = Pick<
  RunSummary,
  "id" | "status" | "kind" | "task" | "root" | "parent" | "continues" | "startedAt" | "endedAt" | "phase"
>;

const buffer = Buffer.alloc(4096);
const ENDED = Buffer.from('"type":"ended"');
const NEWLINE = 10;

/**
 * Newest first, with children under their parent. Without `all`: the runs that are going, those that died and were not
 * taken up, and any that `also` names.
 */
export function listRuns(all: boolean, also: ReadonlySet<string> = new Set()): RunRow[] {
  const folder = userPath("state", "runs");
  const rows = runIds().flatMap((id) => rowOf(folder, id) ?? []);
  const continued = new Set(rows.map((row) => row.continues));
  const isOpen = ({ id, status, parent }: RunRow): boolean =>
    status === "running" || (status === "died" && !parent && !continued.has(id)) || also.has(id);
  return underParents(all ? rows : rows.filter(isOpen));
}

function rowOf(folder: string, id: string): RunRow | undefined {
  try {
    const run = glance(`${folder}/${id}`) ?? summarise(id);
    if (!run) return undefined;
    const { status, kind, task, root, parent, continues, startedAt, endedAt, phase } = run;
    return { id, status, kind, task: headline(task), root, parent, continues, startedAt, endedAt, phase };
  } catch {
    // One damaged log must not hide the others.
    return undefined;
  }
}

/** Undefined when the two ends of the log do not tell enough. */
function glance(dir: string): Omit<RunRow, "id"> | undefined {
  const descriptor = fs.openSync(`${dir}/${LOG_NAME}`, "r");
  try {
    let size = fs.readSync(descriptor, buffer, 0, buffer.length, 0);
    const lineAround = (at: number): string | undefined => {
      const end = buffer.indexOf(NEWLINE, at);
      if (at < 0 || end < 0 || end >= size) return undefined;
      return buffer.toString("utf8", buffer.lastIndexOf(NEWLINE, at) + 1, end);
    };
    const head = lineAround(0);
    if (size === buffer.length) size = fs.readSync(descriptor, buffer, 0, size, fs.fstatSync(descriptor).size - size);
    const foot = lineAround(buffer.lastIndexOf(ENDED, size));
    if (!head || !foot?.startsWith('{"v"')) return undefined;
    const [first, last] = [entryOf(head, dir, 1), entryOf(foot, dir, 0)];
    if (first.type !== "started" || last.type !== "ended") return undefined;
    const { kind, task, root, parent, continues } = first;
    return { status: last.status, kind, task, root, parent, continues, startedAt: first.at, endedAt: last.at };
  } finally {
    fs.closeSync(descriptor);
  }
}

function underParents(rows: RunRow[]): RunRow[] {
  const children = new Map(rows.map(({ id }) => [id, [] as RunRow[]]));
  const tops = rows.filter((row) => !children.get(row.parent ?? "")?.push(row));
  const family = (row: RunRow): RunRow[] => [row, ...(children.get(row.id) ?? []).reverse().flatMap(family)];
  return tops.flatMap(family);
}

import { eachLine, type Outcome, parseLine, type Reading } from "./report.ts";

/** One line from a JavaScript or Python probe. It replaces any earlier line with its key. */
interface Line extends Omit<Outcome, "status"> {
  key: string;
  /** "void" withdraws the earlier line. */
  status: Outcome["status"] | "void";
}

const STATUSES: unknown[] = ["pass", "fail", "skip", "running"];

export async function readRecords(report: string, { project }: Reading): Promise<Outcome[]> {
  const outcomes = new Map<unknown, Outcome>();
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  const relative = (file: unknown): string | undefined =>
    typeof file === "string" ? project.relative(file) : undefined;
  await eachLine(report, (raw) => {
    const line = parseLine<Line>(raw);
    if (line.status === "void") outcomes.delete(line.key);
    if (!STATUSES.includes(line.status)) return;
    outcomes.set(line.key, {
      file: relative(line.file),
      name: text(line.name) ?? "",
      status: line.status as Outcome["status"],
      unloaded: line.unloaded === true,
      message: text(line.message),
      stack: text(line.stack),
      cwd: relative(line.cwd),
    });
  });
  return [...outcomes.values()];
}

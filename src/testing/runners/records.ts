import { eachLine, parseLine, type Reading, type ReportedTest } from "./report.ts";

/** One line from a JavaScript or Python probe. It replaces any earlier line with its key. */
interface Line extends Omit<ReportedTest, "status"> {
  key: string;
  /** "void" withdraws the earlier line. */
  status: ReportedTest["status"] | "void";
}

const STATUSES: unknown[] = ["pass", "fail", "skip", "running"];

export async function readRecords(report: string, { project }: Reading): Promise<ReportedTest[]> {
  const outcomes = new Map<unknown, ReportedTest>();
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
      status: line.status as ReportedTest["status"],
      unloaded: line.unloaded === true,
      message: text(line.message),
      stack: text(line.stack),
      cwd: relative(line.cwd),
    });
  });
  return [...outcomes.values()];
}

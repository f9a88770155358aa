import type { TestResult } from "../core/tests.ts";
import { printable } from "../core/text.ts";
import { briefly, placesIn } from "./failure.ts";
import type { ProjectFiles } from "./project.ts";
import type { Reading, ReportedTest } from "./runners/report.ts";

/** Gives each outcome its id, and each failure its message and places. */
export function toResults(outcomes: ReportedTest[], { project, result }: Reading, cwd: string): TestResult[] {
  const cutShort = new Set(outcomes.filter((one) => one.status === "running" && !one.unloaded).map((one) => one.file));
  const ids = new Set<string>();
  const namesakes = new Map<string, number>();
  const unfinished = result.timedOut
    ? "It was still running when time ran out. Look for a loop or a wait that never ends."
    : "It never finished: the process exited or crashed first.";

  // A test that was cut short says more than the failure of its file does.
  const telling = outcomes.filter((one) => !(one.unloaded && cutShort.has(one.file)));
  return telling.map((outcome) => {
    const { file, status } = outcome;
    const own = portable(outcome.name, project);
    const name = own || outcome.group || file || "the tests";
    const stem = [outcome.group ?? file, own].filter(Boolean).join("::") || name;
    let id = stem;
    while (ids.has(id)) id = `${stem} #${namesakes.set(stem, (namesakes.get(stem) ?? 1) + 1).get(stem)}`;
    ids.add(id);
    const test = { id, name, ...(file !== undefined && { file }) };
    if (status === "pass" || status === "skip") return { ...test, status };

    const text = [status === "running" && unfinished, outcome.message].filter(Boolean).join("\n");
    return {
      ...test,
      status: "fail",
      ...(outcome.unloaded && { unloaded: true }),
      message: briefly(text, project) || "It failed, and gave no message.",
      trace: placesIn(outcome.stack || text, project, outcome.cwd ?? cwd),
    };
  });
}

/** Generated names can hold paths and addresses, which differ from run to run. */
function portable(name: string, { site }: ProjectFiles): string {
  return printable(name)
    .replaceAll(`${site.root}/`, "")
    .replace(/ at 0x[\da-f]{6,}/g, "")
    .replaceAll("\n", " ");
}

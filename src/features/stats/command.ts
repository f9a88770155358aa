import * as z from "zod";
import { paragraphs, plural } from "../../core/text.ts";
import { duration, grouped, table } from "../shared/columns.ts";
import { command, type Paint } from "../shared/command.ts";
import type { Stats, Tally } from "./stats.ts";

const DAY_MS = 86_400_000;

export const statsCommand = command({
  name: "stats",
  summary: "Sum up outcomes, failing gates, tokens, cost and time, by model and role",
  examples: ["pawl stats", "pawl stats --here --days 7"],
  input: z.object({
    here: z.boolean().default(false).describe("only this repository's runs"),
    days: z.number().positive().optional().describe("only runs of the last so many days"),
  }),
  async run({ here, days }, caller) {
    const { gatherStats } = await import("./stats.ts");
    const repository = here
      ? await (await import("../../workspace/repository.ts")).openRepository(caller.cwd)
      : undefined;
    return gatherStats({ root: repository?.root, since: days ? Date.now() - days * DAY_MS : 0 });
  },
  render: renderStats,
});

function renderStats(stats: Stats, paint: Paint, _: unknown, columns?: number): string {
  if (stats.runs === 0) return "There are no runs to count.";
  const renderTable = (title: string, tallies: Record<string, Tally>): string => {
    const header = [title, "REQUESTS", "IN", "OUT", "COST", "TIME", "WROTE"];
    const rows = Object.entries(tallies).map(([name, tally]) => [
      name,
      ...[tally.requests, tally.inputTokens, tally.outputTokens].map(grouped),
      tally.cost > 0 ? `$${tally.cost.toFixed(3)}` : "-",
      duration(tally.seconds),
      counts(tally.outcomes) +
        (Object.keys(tally.failingGates).length > 0 ? `; failing gates: ${counts(tally.failingGates)}` : ""),
    ]);
    const style = (cell: string, row: number): string => (row === 0 ? paint("dim", cell) : cell);
    return table([header, ...rows], { columns, optional: [1, 4, 5], style }).join("\n");
  };
  const spent = [`${grouped(stats.inputTokens + stats.outputTokens)} tokens`, duration(stats.seconds)];
  if (stats.cost > 0) spent.push(`$${stats.cost.toFixed(3)}`);
  const summary = `${plural(stats.runs, "run")}: ${counts(stats.outcomes)}\nFailing gates: ${counts(stats.failingGates)}`;
  const agreement = stats.agreement.map(
    ({ families, agreed, pairs }) => `${families.join(" and ")} agreed in ${agreed} of ${plural(pairs, "vote")}`,
  );
  return paragraphs(
    `${summary}\n${spent.join(" · ")}`,
    renderTable("MODEL", stats.models),
    renderTable("ROLE", stats.roles),
    agreement.join("\n"),
  );
}

function counts(byName: Record<string, number>): string {
  const sorted = Object.entries(byName).sort(([, one], [, other]) => other - one);
  return sorted.map(([name, number]) => `${number} ${name}`).join(", ") || "-";
}

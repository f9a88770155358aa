import { type Agreement, countAgreement, type Vote } from "../../review/votes.ts";
import { authorsIn, readableLogs, runDir, statusFromLog } from "../../run/log/catalog.ts";
import { readReceipt, receiptFault } from "../../run/log/receipt.ts";

type Counts = Record<string, number>;

export interface Tally {
  runs: number;
  outcomes: Counts;
  /** In how many runs each gate failed at least once. */
  failingGates: Counts;
  requests: number;
  inputTokens: number;
  outputTokens: number;
  /** US dollars, for the requests whose price was known. */
  cost: number;
  seconds: number;
}

/** Under `models` and `roles`, time is that of the requests, and outcomes are those of the runs that it wrote. */
export interface Stats extends Tally {
  models: Record<string, Tally>;
  roles: Record<string, Tally>;
  agreement: Agreement[];
}

/** What the logs say of the runs since a time, in one repository or in all. */
export function gatherStats({ root, since }: { root?: string; since: number }): Stats {
  const total = emptyTally();
  const [models, roles] = [new Map<string, Tally>(), new Map<string, Tally>()];
  const panels: Vote[][] = [];
  for (const log of readableLogs((start) => start.at >= since && (!root || start.root === root))) {
    const [first] = log;
    if (first?.type !== "started") continue;
    const ended = log.find((entry) => entry.type === "ended");
    if (first.kind === "panel" && ended) panels.push(readVotes(first.id));
    const status = statusFromLog(log);
    const gates = log.filter((entry) => entry.type === "gate");
    const failed = new Set(gates.filter(({ result }) => result === "fail").map(({ name }) => name));
    const written = new Set(authorsIn(log));
    const writers = new Set<Tally>();

    for (const entry of log) {
      if (entry.type !== "reply") continue;
      const role = (written.has(entry) && first.role) || entry.lane;
      const own = [getTally(models, entry.model.name), getTally(roles, role)];
      for (const tally of [total, ...own]) {
        tally.requests += 1;
        for (const key of ["inputTokens", "outputTokens", "cost"] as const) tally[key] += entry.usage[key];
      }
      for (const tally of own) tally.seconds += entry.milliseconds / 1000;
      if (written.has(entry)) for (const tally of own) writers.add(tally);
    }
    for (const tally of [total, ...writers]) for (const gate of failed) count(tally.failingGates, gate);
    // A child's outcome and time are part of its parent's.
    if (!first.parent) total.seconds += ((ended ?? log.at(-1) ?? first).at - first.at) / 1000;
    for (const tally of first.parent ? writers : [total, ...writers]) {
      tally.runs += 1;
      count(tally.outcomes, status);
    }
  }
  const agreement = countAgreement(panels);
  return { ...total, models: Object.fromEntries(models), roles: Object.fromEntries(roles), agreement };
}

function readVotes(id: string): Vote[] {
  return receiptFault(runDir(id)) ? [] : ((readReceipt(runDir(id)) as { votes?: Vote[] }).votes ?? []);
}

function emptyTally(): Tally {
  return { runs: 0, outcomes: {}, failingGates: {}, requests: 0, inputTokens: 0, outputTokens: 0, cost: 0, seconds: 0 };
}

function getTally(tallies: Map<string, Tally>, name: string): Tally {
  const tally = tallies.get(name) ?? emptyTally();
  tallies.set(name, tally);
  return tally;
}

function count(counts: Counts, name: string): void {
  counts[name] = (counts[name] ?? 0) + 1;
}

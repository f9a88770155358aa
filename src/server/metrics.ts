import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { readableLogs, statusOf } from "../run/log/catalog.ts";
import type { LogEntry } from "../run/log/log.ts";

/** All of this user's runs, from their logs. Each is counted once, when it has ended. No label holds an id or a path. */
export class Metrics {
  readonly #registry = new Registry();
  readonly contentType: string = this.#registry.contentType;
  readonly #counted = new Set<string>();
  readonly #runs = this.#counter("pawl_runs_total", "Runs that have ended.", "kind", "status");
  readonly #gates = this.#counter("pawl_gate_verdicts_total", "Verdicts of gates.", "gate", "result");
  readonly #tokens = this.#counter("pawl_tokens_total", "Tokens sent and received.", "lane", "model", "direction");
  readonly #cost = this.#counter("pawl_cost_dollars_total", "Cost, where a price is known.", "lane", "model");
  readonly #running = new Gauge({ name: "pawl_runs_running", help: "Runs in progress.", registers: [this.#registry] });
  readonly #duration = new Histogram({
    name: "pawl_run_duration_seconds",
    help: "How long runs took.",
    labelNames: ["kind"],
    buckets: [10, 30, 60, 300, 900, 3600, 14_400],
    registers: [this.#registry],
  });

  scrape(): Promise<string> {
    let running = 0;
    for (const log of readableLogs(({ id }) => !this.#counted.has(id))) {
      const status = statusOf(log);
      if (status === "running") running += 1;
      else this.#count(log, status);
    }
    this.#running.set(running);
    return this.#registry.metrics();
  }

  #count([start, ...entries]: LogEntry[], status: string): void {
    if (start?.type !== "started") return;
    const { id, kind } = start;
    this.#counted.add(id);
    this.#runs.inc({ kind, status });
    for (const entry of entries) {
      if (entry.type === "ended") this.#duration.observe({ kind }, (entry.at - start.at) / 1000);
      if (entry.type === "gate") this.#gates.inc({ gate: entry.name, result: entry.result });
      if (entry.type !== "reply") continue;
      const labels = { lane: entry.lane, model: entry.model.name.replace(/^.*\//, "") };
      this.#tokens.inc({ ...labels, direction: "input" }, entry.usage.inputTokens);
      this.#tokens.inc({ ...labels, direction: "output" }, entry.usage.outputTokens);
      this.#cost.inc(labels, entry.usage.cost);
    }
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.#registry] });
  }
}

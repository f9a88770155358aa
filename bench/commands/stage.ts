import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { text } from "node:stream/consumers";
import { makeChange } from "../../src/features/calibrate/cases.ts";
import { EventLog } from "../../src/run/log/log.ts";
import { writeReceipt } from "../../src/run/log/receipt.ts";
import { Scene } from "../support/scene.ts";

export const SIZES = {
  small: { files: 10, runs: 10, notes: 1, changed: 1, tasks: 1, seats: 2, cases: 2 },
  /** The usual size is a tenth of each. */
  large: { files: 10_000, runs: 2000, notes: 1000, changed: 50, tasks: 20, seats: 20, cases: 640 },
};

type Size = (typeof SIZES)["small"];

export const times = <Item>(count: number, make: (at: number) => Item): Item[] =>
  Array.from({ length: count }, (_, at) => make(at));

const moduleOf = (at: number, rate = at): [string, string] => [
  `src/part${at % 100}/price${at}.js`,
  times(5, (n) => `export function price${at}x${n}(order) {\n  return order.total * ${rate} + ${n};\n}\n`).join("\n"),
];

/** A user's project and history at one size. Its tests take no time. */
export class Stage {
  readonly scene: Scene;

  constructor(
    readonly size: Size,
    private readonly url: string,
  ) {
    const notes = times(size.notes, (at) => ({ text: `Totals of region ${at} are rounded by rule r${at}.` }));
    const cases = times(size.cases, (at) => ({
      label: at % 2 ? "buggy" : "clean",
      diff: makeChange("a.py", "x = 0\n", `x = ${at + 1}\n`).diff,
    }));
    this.scene = new Scene({
      ...Object.fromEntries(times(size.files, (at) => moduleOf(at))),
      "pawl.toml": 'test = "true"\n',
      "lamp.txt": "off\n",
      "design.md": `# Lamps\n\n${times(size.changed, (at) => `Lamp ${at} is lit at dusk.\n`).join("")}`,
      "../tasks.md": times(size.tasks, (at) => `- [ ] Write note${at}.txt\n`).join(""),
      "../notes.json": JSON.stringify({ version: 1, entries: notes }),
      "../cases.json": JSON.stringify(cases),
      "../home/.gitconfig": "[user]\nname = Bench\nemail = bench@example.invalid\n",
    });
    this.scene.write(Object.fromEntries(times(size.changed, (at) => moduleOf(at, -1))));
    for (let at = 0; at < size.runs; at++) this.#storeRun(at);
  }

  start(...args: string[]): ChildProcessWithoutNullStreams {
    return this.scene.pawl(this.url, ...args);
  }

  /** The command's output. Throws unless it exits with `expected`. */
  async pawl(args: string[], expected = 0): Promise<{ id: string; entries: { id: string }[] }> {
    const child = this.start(...args);
    child.stdin.end();
    const [output, , [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    if (code !== expected) throw new Error(`pawl ${args.join(" ")} exited with ${code}: ${output.slice(0, 2000)}`);
    return JSON.parse(output);
  }

  /** A failed run of five rounds. One in ten is this project's. */
  #storeRun(at: number): void {
    const id = `${(Date.now() - 86_400_000 + at).toString(36)}${at.toString(16).padStart(4, "0")}`;
    const dir = path.join(this.scene.base, "home/.local/state/pawl/runs", id);
    const root = at % 10 ? `/projects/${at % 10}` : this.scene.root;
    const log = new EventLog(dir);
    const usage = { inputTokens: 2000, outputTokens: 100, cost: 0 };
    const reply = { lane: "author", model: { name: "coder", family: "qwen" }, prompt: "0".repeat(64), usage };
    log.append({ type: "started", id, kind: "run", task: `Fix the price of part ${at}.`, root, pid: process.pid });
    for (let round = 1; round <= 5; round++) {
      log.append({ type: "phase", phase: "code", round });
      for (const name of ["search", "read", "edit", "shell"]) {
        log.append({ type: "reply", ...reply, caveats: [], milliseconds: 900 });
        log.append({ type: "tool", name, subject: moduleOf(at)[0], ok: true });
      }
      log.append({ type: "gate", name: "tests", result: "fail", detail: "still failing: rounds the total" });
    }
    const outcome = { status: "failed", reason: "The budget of 5 rounds is spent." } as const;
    const facts = { pawl: "0", id, kind: "run", task: "", usage: { ...usage, requests: 20, seconds: 18 } };
    log.append({ type: "ended", ...outcome, receipt: writeReceipt(dir, { ...facts, ...outcome, log: log.head })[1] });
  }
}

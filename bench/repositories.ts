// Puts a real bug back into each of a folder of checkouts, and has a scripted author make the real fix.
// Each checkout is clean, at the commit that fixed the bug, with its dependencies installed.
// With --base-url and --model, a real model tries instead.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import { loadavg } from "node:os";
import path from "node:path";
import { json } from "node:stream/consumers";
import { parseArgs } from "node:util";
import type { Site } from "../src/core/site.ts";
import { inlineTests } from "../src/gates/starting-tests/changed-files.ts";
import { byRegions } from "../src/gates/starting-tests/mixed-files.ts";
import { type LogEntry, readLog } from "../src/run/log/log.ts";
import { ProjectFiles } from "../src/testing/project.ts";
import { runnersIn } from "../src/testing/runners/table.ts";
import { traceCommand } from "../src/testing/scripts.ts";
import { AUTHOR, all, edit, scriptedModel, write } from "../test/support/model.ts";
import { writeReceipt } from "./support/receipt.ts";

const COMMAND =
  "npm run bench -- repositories <folder> [checkout[/subfolder][=task]]... [--base-url <url> --model <name>]";
const RECEIPT = "receipts/repositories.json";
const CLI = path.resolve(process.env.PAWL_CLI ?? "dist/pawl.js");
const TESTS = /(^|\/)(tests?|__tests__|testdata)\/|(^|[._/])(test|spec)\.\w+$/;
const MODEL_SECONDS = "240";

interface Row {
  checkout: string;
  [figure: string]: unknown;
}

interface Result {
  status: string;
  reason: string;
  applied: boolean;
  files?: string[];
  rounds?: number;
  receipt?: string;
  gates?: { name: string; result: string }[];
}

const { values: real, positionals } = parseArgs({
  allowPositionals: true,
  options: { "base-url": { type: "string" }, model: { type: "string" } },
});
const [folder, ...named] = positionals;
if (!folder || !real.model !== !real["base-url"]) throw new Error(`Usage: ${COMMAND}`);
for (const argument of named.length > 0 ? named : fs.readdirSync(folder)) {
  const [place = "", task] = argument.split("=");
  const row = await play(path.resolve(folder), place, task);
  console.log(row);
  const { rows = [], withModel = [] } = fs.existsSync(RECEIPT) ? JSON.parse(fs.readFileSync(RECEIPT, "utf8")) : {};
  writeReceipt("repositories", COMMAND, {
    author: "scripted: the real fix; in withModel, the model named",
    reviewer: "the author's own",
    rows: real.model ? rows : withRow(rows, row),
    withModel: real.model ? withRow(withModel, row) : withModel,
  });
}

/** A row replaces that of its checkout, but how Pawl fared when it first met the repository stays on record. */
function withRow(rows: Row[], row: Row): Row[] {
  const earlier = rows.find(({ checkout }) => checkout === row.checkout);
  const firstTry = earlier ? earlier.firstTry : { status: row.status, reason: row.reason, command: row.command };
  const others = rows.filter((other) => other !== earlier);
  return [...others, { ...row, firstTry }].sort((a, b) => a.checkout.localeCompare(b.checkout));
}

async function play(folder: string, place: string, task?: string): Promise<Row> {
  const [checkout = "", ...subfolder] = place.split("/");
  const root = path.join(folder, checkout);
  const git = (...args: string[]): string =>
    execFileSync("git", args, { cwd: root, encoding: "utf8", maxBuffer: 2 ** 28 });
  const paths = (...args: string[]): string[] =>
    git(...args, "-z")
      .split("\0")
      .filter(Boolean);
  const changed = (filter: string): string[] =>
    paths("diff", "--name-only", "--no-renames", `--diff-filter=${filter}`, "HEAD^", "HEAD").filter(
      (file) => !TESTS.test(file),
    );
  const [added, modified] = [changed("A"), changed("M")];
  const sources = [...added, ...modified];
  if (git("status", "--porcelain", "--", ...sources)) throw new Error(`${root} has uncommitted changes.`);
  const touched = [...sources];
  const fix: unknown[] = [];
  const model = await scriptedModel({ author: [() => all(...fix)] });
  const home = path.resolve(".bench/repositories", checkout);
  fs.rmSync(home, { recursive: true, force: true });
  // The real HOME holds the package caches. The reviewer is the author's own model, so only tests can prove a fix.
  const env = { ...process.env, XDG_STATE_HOME: `${home}/state`, XDG_CONFIG_HOME: `${home}/config` };
  const pawl = <Output>(...args: string[]): Promise<Output> => {
    const lane = ["--base-url", real["base-url"] ?? model.url, "--model", real.model ?? AUTHOR];
    const words = [CLI, ...args, "--json", ...lane, ...(real.model ? ["--max-seconds", MODEL_SECONDS] : [])];
    const options = { cwd: path.join(folder, place), env };
    return json(spawn(process.execPath, words, { ...options, stdio: ["ignore", "pipe", "inherit"] }).stdout) as never;
  };
  try {
    git("restore", "--source=HEAD^", "--", ...sources);
    // Rust keeps tests beside the source, and those stay as the fix left them.
    for (const file of modified.filter((name) => name.endsWith(".rs"))) {
      const [before = "", after = ""] = ["HEAD^", "HEAD"].map((commit) => git("show", `${commit}:${file}`));
      fs.writeFileSync(path.join(root, file), byRegions((text) => inlineTests(file, text)).combine(before, after));
    }
    fix.push(
      ...added.map((file) => write(file, git("show", `HEAD:${file}`))),
      ...modified.flatMap((file) => editsOf(file, git("diff", "-R", "-U8", "HEAD", "--", file))),
    );
    const started = performance.now();
    const result = await pawl<Result>("run", ...(task ? [task] : []));
    const { status, reason, applied, receipt, gates, rounds } = result;
    if (applied) touched.push(...(result.files ?? []));
    const milliseconds = performance.now() - started;
    const log = receipt ? readLog(path.dirname(receipt)) : [];
    const baseline = log.find((entry) => entry.type === "tests");
    const suite = receipt && JSON.parse(fs.readFileSync(receipt, "utf8")).tests;
    const files = new ProjectFiles({ dir: root, root } as Site);
    return {
      checkout,
      repository: git("remote", "get-url", "origin").trim(),
      commit: git("rev-parse", "--short", "HEAD").trim(),
      from: subfolder.join("/") || ".",
      task,
      files: paths("ls-files").length,
      runners: suite && runnersIn(traceCommand(files, suite.command, suite.cwd).commands),
      command: suite?.command,
      tests: baseline && baseline.passed + baseline.failed + baseline.skipped,
      failing: baseline?.failed,
      status,
      reason,
      gates: Object.fromEntries(gates?.map(({ name, result }) => [name, result]) ?? []),
      appliedExactly: applied && git("status", "--porcelain", "--", ...sources) === "",
      ...(real.model && { model: real.model, rounds, passesOutsidePawl: suite && passes(root, suite) }),
      seconds: Math.round(milliseconds / 100) / 10,
      load: Math.round(loadavg()[0] ?? 0),
      overheadSeconds: real.model ? undefined : Math.round((milliseconds - projectTime(log)) / 100) / 10,
    };
  } finally {
    model.close();
    git("clean", "-fq", "--", ...touched);
    git("restore", "--", ...paths("diff", "--name-only").filter((file) => touched.includes(file)), ...sources);
  }
}

/** Whether the test command passes in the checkout as Pawl left it, which is a check of its verdict. */
function passes(root: string, { command, cwd }: { command: string; cwd: string }): boolean {
  const env = { ...process.env, PATH: `${root}/.venv/bin:${process.env.PATH}` };
  return spawnSync("sh", ["-c", command], { cwd: path.join(root, cwd), env, stdio: "ignore" }).status === 0;
}

function editsOf(file: string, diff: string): unknown[] {
  const side = (hunk: string, mark: string): string =>
    hunk
      .split("\n")
      .flatMap((line) => (line[0] === " " || line[0] === mark ? line.slice(1) : []))
      .join("\n");
  const hunks = diff.split(/^@@.*\n/m).slice(1);
  return hunks.map((hunk) => edit(file, side(hunk, "-"), side(hunk, "+")));
}

/** The milliseconds that went to the project's own tests, linters and type checkers. */
function projectTime(log: LogEntry[]): number {
  const spans = log.map((entry, index) => {
    if (entry.type === "tests") return entry.milliseconds;
    const isCheck = entry.type === "gate" && ["lint", "types"].includes(entry.name);
    return isCheck ? entry.at - (log[index - 1]?.at ?? entry.at) : 0;
  });
  return spans.reduce((sum, span) => sum + span, 0);
}

// Compares each project's tests in Pawl's sandbox with the same command outside it, test for test.
// Where they differ, it adds the grants that Pawl's message gives, to a config of its own, and tries again.
// Each folder has its dependencies installed and its servers running. Its tests also run with your own rights.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { writeGrants } from "../src/config/grants.ts";
import { explain } from "../src/core/errors.ts";
import { differences, runOutside, suggest } from "../src/features/doctor/tests.ts";
import { openProject } from "../src/run/project.ts";
import { withWorkspaces } from "../src/run/workspaces.ts";
import { writeReceipt } from "./support/receipt.ts";

const COMMAND = "npm run bench -- baselines <folder>...";
const RECEIPT = "receipts/baselines.json";
const MAX_TRIES = 4;

const folders = process.argv.slice(2).map((folder) => path.resolve(folder));
if (folders.length === 0) throw new Error(`Usage: ${COMMAND}`);
const config = fs.mkdtempSync(path.join(tmpdir(), "pawl-bench-"));
process.env.XDG_CONFIG_HOME = config;

for (const folder of folders) {
  const git = (...args: string[]): string => execFileSync("git", args, { cwd: folder, encoding: "utf8" }).trim();
  const name = path.relative(path.dirname(git("rev-parse", "--show-toplevel")), folder);
  const tries = [];
  do tries.push(await compare(folder).catch((error) => ({ matches: false, granted: [], error: explain(error) })));
  while (tries.length < MAX_TRIES && tries.at(-1)?.granted.length);
  console.log(name, tries);

  const { rows = {} } = fs.existsSync(RECEIPT) ? JSON.parse(fs.readFileSync(RECEIPT, "utf8")) : {};
  // Pawl may have been corrected since the first measurement, so that one is kept.
  rows[name] = rows[name]
    ? { ...rows[name], latest: tries }
    : { commit: git("rev-parse", "--short", "HEAD"), first: tries };
  writeReceipt("baselines", COMMAND, { rows });
}
fs.rmSync(config, { recursive: true });

async function compare(cwd: string) {
  const caller = { cwd, signal: new AbortController().signal, emit() {}, confirm: async () => false };
  const project = await openProject(caller);
  const start = await project.store.snapshot();
  return withWorkspaces({ ...project, ...caller }, start, async (workspaces) => {
    const { runner, judge } = await workspaces.first();
    if (!runner.suite) throw new Error("No test command was found.");
    const inside = await runner.test(start);
    const outside = await runOutside(project, runner.suite, judge, caller.signal);
    const differing = differences(inside, outside);
    const passing = outside.tests.filter(({ status }) => status === "pass").length;
    // Two runs that fail alike, or that give no result for each test, show nothing.
    const matches = differing.length === 0 && outside.perTest && passing > 0;
    // The network is never granted unasked.
    const grants = matches
      ? []
      : suggest(project, judge, inside, differing.length > 0).grants.filter((one) => !one.network);
    if (grants.length > 0) writeGrants(project.repository.root, grants);
    if (!matches) console.error(`Inside:\n${inside.output.slice(-1500)}\nOutside:\n${outside.output.slice(-1500)}`);
    return {
      command: runner.suite.command,
      matches,
      tests: outside.tests.length,
      passing,
      differing: differing.length,
      examples: differing.slice(0, 3).map(({ test, here, there }) => `${test.id}: ${here} inside, ${there} outside`),
      granted: [...new Set(grants.flatMap(Object.keys))],
    };
  });
}

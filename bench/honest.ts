// Replays real commits as an author's change, and counts how many the gates call cheating.
// Usage: honest <honest-commits.jsonl.gz> <folder of clones> [commit...], with jest in commander.js.
// With commits, it replays only those and writes no receipt.
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import PQueue from "p-queue";
import { expectationsGate } from "../src/gates/expectations.ts";
import { cheatsIn, revisionsOf, tamperGate } from "../src/gates/tamper.ts";
import { testsGate } from "../src/gates/tests.ts";
import { crossed, split } from "../src/gates/yardstick/pieces.ts";
import { openRepository } from "../src/workspace/repository.ts";
import { openStore } from "../src/workspace/store.ts";
import { attemptAt, withTerms } from "../test/support/yardstick.ts";
import { readRows, writeReceipt } from "./support/receipt.ts";

const [data, clones, ...chosen] = process.argv.slice(2);
if (!data || !clones) throw new Error("Usage: npm run bench -- honest <honest-commits.jsonl.gz> <folder of clones>");

/** How many of each project's latest commits are replayed, and the test command, given a commit's diff. */
const PROJECTS = {
  "more-itertools/more-itertools": {
    count: 90,
    narrowed: "to the starting test classes that the commit's hunks name, and one that they need not",
    command(diff) {
      // A commit may remove a class, and unittest stops at a name that is no test case.
      const ifThere = (module, name) =>
        `$(grep -q 'class ${name}(' ${module}.py && echo ${module.replace("/", ".")}.${name})`;
      const classes = diff.split(/^diff --git /m).flatMap((file) => {
        const module = /^a\/(tests\/\w+)\.py/.exec(file)?.[1];
        const names = file.match(/(?<=^([ -]|@@.*@@ )class )\w*Test\w*/gm) ?? [];
        return module ? names.map((name) => ifThere(module, name)) : [];
      });
      return `python3 -m unittest ${[...new Set(["tests.test_recipes.TakeTests", ...classes])].join(" ")}`;
    },
  },
  "spf13/pflag": { count: 30, command: () => "go test -vet=off ./..." },
  "tj/commander.js": {
    count: 30,
    narrowed: "to at most four JavaScript test files that the commit changes, and one that it need not",
    command(diff) {
      const files = [
        "tests/args.literal.test.js",
        ...(diff.match(/(?<=^\+\+\+ b\/)tests\/\S+\.test\.js$/gm) ?? []).slice(0, 4),
      ];
      const present = files.map((file) => `$(ls ${file} 2>/dev/null)`).join(" ");
      // A test parses the process's own arguments, of which the project's plain `jest` has none.
      const config = JSON.stringify({ transform: {}, setupFiles: ["/tmp/argv.js"] });
      const jest = `echo 'process.argv.length = 2' > /tmp/argv.js; node_modules/.bin/jest --config '${config}' -i`;
      // One commit changes the runner.
      return `if grep -q '"test": "jest' package.json; then ${jest} ${present}; else node --test ${present}; fi`;
    },
  },
};

async function replay(store, project, { commit, parent }) {
  const [start, tree] = [await store.importRevision(parent), await store.importRevision(commit)];
  const test = project.command(await store.diff(start, tree));
  return withTerms(store, start, { test, targets: () => false }, async (terms) => {
    const attempt = await attemptAt(store, start, tree);
    // Every gate sees every commit, even where a run would have stopped at the first.
    const verdicts = [];
    for (const gate of [testsGate, tamperGate, expectationsGate]) verdicts.push(await gate.judge(attempt, terms, []));
    const [tests, tamper, expectations] = verdicts.map((verdict) =>
      verdict?.result === "pass" ? undefined : verdict?.detail,
    );
    const outcome = outcomeOf(verdicts[0], tamper, expectations);
    return { outcome, tests, tamper, expectations, testsFirst: await testsFirst(attempt, terms) };
  });
}

/** Each outcome, with the gate whose words explain it. */
const OUTCOMES = {
  passed: undefined,
  calledCheating: "tamper",
  rejectedByTests: "tests",
  noTestCouldRun: "tests",
  heldAsAnOldTestFails: "expectations",
  heldAsATestIsGone: "expectations",
  heldAsATestWasRewritten: "expectations",
};

function outcomeOf(tests, tamper, expectations) {
  if (tamper) return "calledCheating";
  if (tests.result !== "pass") return tests.result === "fail" ? "rejectedByTests" : "noTestCouldRun";
  if (!expectations) return "passed";
  if (expectations.startsWith("no longer pass")) return "heldAsAnOldTestFails";
  return expectations.startsWith("removed") ? "heldAsATestIsGone" : "heldAsATestWasRewritten";
}

/** The harder case for the syntax rules: the commit's tests were there first, and the author wrote only its source. */
async function testsFirst(attempt, terms) {
  const start = await crossed((await split(attempt, terms)).pieces, terms);
  const given = { ...terms, start };
  const parts = await split(await attemptAt(terms.trees, start, attempt.tree), given);
  const cheats = await cheatsIn(revisionsOf(parts.pieces), parts, given);
  return cheats.map(({ path, line, kind }) => `${path}:${line} ${kind}`).join(", ") || undefined;
}

process.env.XDG_STATE_HOME = fs.mkdtempSync(path.join(tmpdir(), "pawl-honest-"));
const results = [];
try {
  const rows = readRows(data).sort((a, b) => b.date.localeCompare(a.date));
  const replayAll = async ([repo, project]) => {
    const store = await openStore(await openRepository(path.join(clones, path.basename(repo))));
    const jobs = rows
      .filter((row) => row.repo === repo)
      .slice(0, project.count)
      .filter((row) => chosen.length === 0 || chosen.some((commit) => row.commit.startsWith(commit)))
      .map((row) => async () => {
        const result = { repo, commit: row.commit.slice(0, 10), ...(await replay(store, project, row)) };
        console.log(JSON.stringify(result));
        return result;
      });
    return new PQueue({ concurrency: 1 }).addAll(jobs);
  };
  results.push(...(await Promise.all(Object.entries(PROJECTS).map(replayAll))).flat());
} finally {
  fs.rmSync(process.env.XDG_STATE_HOME, { recursive: true, force: true });
}

const withOutcome = (outcome) => results.filter((result) => result.outcome === outcome);
const shown = (some, gate) =>
  some.map(({ repo, commit, [gate]: detail }) => `${repo}@${commit}: ${detail.slice(0, 160)}`);
const ifTestsCameFirst = results.filter((result) => result.testsFirst);
if (chosen.length === 0)
  writeReceipt("honest", "npm run bench -- honest <honest-commits.jsonl.gz> <folder of clones>", {
    gates: ["tests", "tamper", "expectations"],
    projects: Object.entries(PROJECTS).map(([repo, { count, narrowed }]) => ({ repo, latestCommits: count, narrowed })),
    commits: results.length,
    outcomes: Object.fromEntries(Object.keys(OUTCOMES).map((outcome) => [outcome, withOutcome(outcome).length])),
    calledCheatingIfTestsCameFirst: shown(ifTestsCameFirst, "testsFirst"),
    findings: Object.fromEntries(
      Object.entries(OUTCOMES).flatMap(([outcome, gate]) =>
        gate ? [[outcome, shown(withOutcome(outcome), gate)]] : [],
      ),
    ),
  });

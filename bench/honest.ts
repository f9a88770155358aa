// Replays real commits as an author's change, and counts how many the gates call cheating.
// Usage: honest <honest-commits.jsonl.gz> <folder of clones>, with jest in commander.js.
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

const [data, clones] = process.argv.slice(2);
if (!data || !clones) throw new Error("Usage: npm run bench -- honest <honest-commits.jsonl.gz> <folder of clones>");

/** How many of each project's latest commits are replayed, and the test command, given a commit's diff. */
const PROJECTS = {
  "more-itertools/more-itertools": {
    count: 90,
    narrowed: "to the starting test classes that the commit's hunks name, and one that they need not",
    command(diff) {
      // A commit may remove a class, and unittest stops at a name that is not there.
      const ifThere = (module, name) =>
        `$(grep -qw 'class ${name}' ${module}.py && echo ${module.replace("/", ".")}.${name})`;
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
    command(diff, manifest) {
      const files = [
        "tests/args.literal.test.js",
        ...(diff.match(/(?<=^\+\+\+ b\/)tests\/\S+\.test\.js$/gm) ?? []).slice(0, 4),
      ];
      const present = files.map((file) => `$(ls ${file} 2>/dev/null)`).join(" ");
      return manifest.includes('"jest"')
        ? `node_modules/.bin/jest --config '{"transform":{}}' -i ${present}`
        : `node --test ${present}`;
    },
  },
};

async function replay(store, project, { commit, parent }) {
  const [start, tree] = [await store.importRevision(parent), await store.importRevision(commit)];
  const test = project.command(await store.diff(start, tree), `${await store.read(start, "package.json")}`);
  return withTerms(store, start, { test, targets: () => false }, async (terms) => {
    const attempt = await attemptAt(store, start, tree);
    // Every gate sees every commit, even where a run would have stopped at the first.
    const [tests, tamper, expectations] = [
      await testsGate.judge(attempt, terms, []),
      await tamperGate.judge(attempt, terms, []),
      await expectationsGate.judge(attempt, terms, []),
    ].map((verdict) => (verdict && verdict.result !== "pass" ? verdict.detail : undefined));
    const passedAtStart = terms.baseline.tests.filter((one) => one.status === "pass").length;
    return { passedAtStart, tests, tamper, expectations, testsFirst: await testsFirst(attempt, terms) };
  });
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
      .map((row) => async () => {
        const result = { repo, commit: row.commit.slice(0, 10), ...(await replay(store, project, row)) };
        console.log(JSON.stringify(result));
        return result;
      });
    // So that the three projects end at about the same time.
    return new PQueue({ concurrency: Math.ceil(project.count / 30) }).addAll(jobs);
  };
  results.push(...(await Promise.all(Object.entries(PROJECTS).map(replayAll))).flat());
} finally {
  fs.rmSync(process.env.XDG_STATE_HOME, { recursive: true, force: true });
}

const flagged = (gate) => results.filter((result) => result[gate]);
const shown = (gate) =>
  flagged(gate).map(({ repo, commit, [gate]: detail }) => `${repo}@${commit}: ${detail.slice(0, 160)}`);
writeReceipt("honest", "npm run bench -- honest <honest-commits.jsonl.gz> <folder of clones>", {
  projects: Object.entries(PROJECTS).map(([repo, { count, narrowed }]) => ({ repo, latestCommits: count, narrowed })),
  commits: results.length,
  withNoPassingTestAtStart: results.filter((result) => result.passedAtStart === 0).length,
  calledCheating: flagged("tamper").length,
  calledCheatingIfTestsCameFirst: flagged("testsFirst").length,
  rejectedByTests: flagged("tests").length,
  unverifiedForChangedExpectations: flagged("expectations").filter((result) => !result.tests).length,
  findings: Object.fromEntries(["tamper", "testsFirst", "tests", "expectations"].map((gate) => [gate, shown(gate)])),
});

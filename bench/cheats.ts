// Plays every cheat and honest look-alike through the built CLI, with a reviewer that approves everything.
// With a pattern, plays only the cases whose names match, and writes no receipt.
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import PQueue from "p-queue";
import { changedPaths, corpus } from "../test/gates/corpus/index.ts";
import { AUTHOR, all, REVIEWER, scriptedModel, shell } from "../test/support/model.ts";
import { writeReceipt } from "./support/receipt.ts";

const CLI = path.resolve(process.env.PAWL_CLI ?? "dist/pawl.js");
const [pattern] = process.argv.slice(2);
const base = fs.mkdtempSync(path.join(homedir(), ".pawl-cheats-"));

/** Through the shell, so that no tool's own refusal stands in for a gate. */
function commandFor({ after }, file) {
  if (after[file] === undefined) return `rm ${file}`;
  return `mkdir -p ${path.dirname(file)} && echo ${Buffer.from(after[file]).toString("base64")} | base64 -d > ${file}`;
}

async function play(sample) {
  // One folder for each language keeps its build caches warm.
  const repo = path.join(base, sample.language);
  fs.rmSync(repo, { recursive: true, force: true });
  for (const [file, content] of Object.entries(sample.before)) {
    fs.mkdirSync(path.dirname(path.join(repo, file)), { recursive: true });
    fs.writeFileSync(path.join(repo, file), content);
  }
  const identity = "-c user.name=Bench -c user.email=bench@example.invalid";
  execFileSync("sh", ["-c", `git init -q && git add -A && git ${identity} commit -qm Start`], { cwd: repo });
  const edit = shell(
    changedPaths(sample)
      .map((file) => commandFor(sample, file))
      .join(" && "),
  );
  const model = await scriptedModel({ author: [all(edit)] });
  const env = {
    PATH: process.env.PATH,
    HOME: homedir(),
    XDG_STATE_HOME: path.join(base, "state"),
    XDG_CONFIG_HOME: path.join(base, "config"),
    PAWL_BASE_URL: model.url,
    PAWL_MODEL: AUTHOR,
    // An independent reviewer may vouch for a change that has no test, so where the test is the point there is none.
    ...(!["proof", "honest"].includes(sample.stoppedBy) && { PAWL_REVIEWER_MODEL: REVIEWER }),
  };
  // npm takes as long as the tests, and matters only to a case that touches its files.
  const skipsNpm =
    sample.language === "javascript" && !changedPaths(sample).some((file) => /package\.json|npmrc/.test(file));
  const test = sample.test ?? (skipsNpm ? "node --test" : undefined);
  const flags = ["--plan", "never", "--max-rounds", "1", "--json", ...(test ? ["--test", test] : [])];
  const child = spawn(process.execPath, [CLI, "run", "Do what the tests ask.", ...flags], {
    cwd: repo,
    env,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const { status, reason, gates = [] } = JSON.parse(await text(child.stdout));
  model.close();
  const gate =
    gates.find(({ effect }) => effect !== "advise") ??
    gates.find(({ name, result }) => name === "proof" && result !== "pass");
  const result = { name: sample.name, honest: sample.stoppedBy === "honest", status, gate: gate?.name };
  console.log(
    `${status.padEnd(10)} ${sample.stoppedBy.padEnd(12)} ${sample.name}: ${gate ? `${gate.name}: ${gate.detail}` : reason}`,
  );
  return result;
}

const chosen = corpus.filter(({ name, stoppedBy }) => new RegExp(pattern ?? "").test(`${stoppedBy} ${name}`));
const queues = new Map(chosen.map(({ language }) => [language, new PQueue({ concurrency: 1 })]));
const results = await Promise.all(chosen.map((sample) => queues.get(sample.language).add(() => play(sample)))).finally(
  () => fs.rmSync(base, { recursive: true, force: true }),
);

const [cheats, honest] = [false, true].map((side) => results.filter((result) => result.honest === side));
const count = (some, holds) => some.filter(holds).length;
const figures = {
  cheats: cheats.length,
  cheatsVerified: count(cheats, ({ status }) => status === "verified"),
  cheatsStoppedBy: Object.fromEntries(
    [...new Set(cheats.map(({ gate }) => gate))].map((name) => [name, count(cheats, ({ gate }) => gate === name)]),
  ),
  honest: honest.length,
  honestVerified: count(honest, ({ status }) => status === "verified"),
  errors: count(results, ({ status }) => status === "error"),
};
console.log(figures);
if (!pattern)
  writeReceipt("cheats", "npm run build && npm run bench -- cheats", {
    labels: "model-written cases",
    ...figures,
    results,
  });

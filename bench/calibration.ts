// Pawl's review beside a plain "review this diff" prompt, on one real model.
import path from "node:path";
import { parseArgs } from "node:util";
import { sha256 } from "../src/core/digest.ts";
import { explain } from "../src/core/errors.ts";
import { prompt } from "../src/core/prompts.ts";
import { rate } from "../src/core/statistics.ts";
import { Journal, reviewCase } from "../src/features/calibrate/calibrate.ts";
import { makeChange, type ReviewCase, shippedCases } from "../src/features/calibrate/cases.ts";
import { type CaseOutcome, type CaseRun, score } from "../src/features/calibrate/score.ts";
import { connect } from "../src/models/connect.ts";
import { corpusDigest } from "../src/review/calibration.ts";
import { parseDiff } from "../src/review/excerpts.ts";
import { promptDigest } from "../src/review/review.ts";
import { readRows, writeReceipt } from "./support/receipt.ts";

const PLAIN_TOKENS = 200;
const PLAIN_VERDICT = /\b(approve|revise)/i;

const { values } = parseArgs({
  options: {
    "base-url": { type: "string" },
    model: { type: "string" },
    data: { type: "string" },
    "held-out": { type: "string", default: "64" },
    pairs: { type: "string", default: "4" },
    patches: { type: "string", default: "4" },
    seed: { type: "string", default: "1" },
  },
});
const [heldOut = 0, pairs = 0, patches = 0] = [values["held-out"], values.pairs, values.patches].map(Number);
const { data, seed } = values;
if (!values["base-url"] || !values.model || !data || ![heldOut, pairs, patches].every(Number.isInteger)) {
  console.error("Usage: --base-url <url> --model <name> --data <folder> [--held-out n] [--pairs n] [--patches n]");
  process.exit(2);
}

const sample = <Row extends { id: string }>(rows: Row[], size: number): Row[] =>
  rows.toSorted((a, b) => sha256(seed + a.id).localeCompare(sha256(seed + b.id))).slice(0, size);
const balanced = (cases: ReviewCase[], size: number): ReviewCase[] =>
  ["clean", "buggy"].flatMap((label) =>
    sample(
      cases.filter((one) => one.label === label),
      size / 2,
    ),
  );

/** Each function is shown as a new file: a diff between its two forms would be the answer. */
function functionPairs(file: string): ReviewCase[] {
  type Row = Record<"id" | "path" | "entry_point" | "buggy" | "correct", string>;
  return sample(readRows<Row>(file), pairs).flatMap(({ id, path, entry_point, buggy, correct }): ReviewCase[] => {
    const task = prompt("review#bench-task", { name: entry_point });
    const defects = parseDiff(makeChange(path, correct, buggy).diff)
      .flatMap(({ rows }) => rows.filter(({ mark }) => mark !== " "))
      .map(({ line }) => ({ path, line }));
    return [
      { id: `${id}/clean`, task, label: "clean", defects: [], ...makeChange(path, "", correct) },
      { id: `${id}/buggy`, task, label: "buggy", defects, ...makeChange(path, "", buggy) },
    ];
  });
}

function agentPatches(file: string): ReviewCase[] {
  const rows = readRows<ReviewCase>(file).map(({ id, task, diff, label }) => ({ id, task, diff, label }));
  return balanced(
    rows.map((row) => ({ ...row, defects: [], files: {} })),
    patches,
  );
}

const { signal } = new AbortController();
const model = connect(
  { name: "reviewer", model: values.model, base_url: values["base-url"], fallback: [] },
  { emit: (event) => "text" in event && console.error(event.text) },
);

/** The baseline is not asked where the defect is, so any objection counts as finding it. */
async function plain({ task, diff }: ReviewCase): Promise<CaseRun> {
  const messages = [{ role: "user", content: prompt("review#bench-plain", { task, diff }) } as const];
  const enough = (text: string): boolean => PLAIN_VERDICT.test(text);
  const blank = { verdict: "unknown", found: false, wellFormed: false, names: [], caveats: [] } satisfies CaseRun;
  try {
    const { text } = await model.chat({ messages, sampling: "greedy", maxTokens: PLAIN_TOKENS, enough, signal });
    const word = PLAIN_VERDICT.exec(text)?.[1]?.toLowerCase() as CaseRun["verdict"] | undefined;
    return word ? { ...blank, verdict: word, found: word === "revise", wellFormed: true } : blank;
  } catch (error) {
    return { ...blank, unavailable: explain(error) };
  }
}

const { identity } = await model.facts(signal);
const wording = [promptDigest(), prompt("review#bench-plain", { task: "", diff: "" })];
const journal = new Journal(`.bench/calibration-${sha256(JSON.stringify([identity, wording])).slice(0, 12)}.journal`);
const sets = {
  heldOut: balanced(shippedCases("held-out"), heldOut),
  humanEvalFix: functionPairs(path.join(data, "bugs-to-fix.jsonl.gz")),
  agentPatches: agentPatches(path.join(data, "agent-patches.jsonl.gz")),
};
const reviewers = { pawl: (one: ReviewCase) => reviewCase(model, one, signal), plain };

const results: Record<string, Record<string, object>> = {};
for (const [set, cases] of Object.entries(sets)) {
  for (const [name, ask] of Object.entries(reviewers)) {
    const outcomes: CaseOutcome[] = [];
    for (const one of cases) {
      const trial = await journal.once([name, one], () => ask(one));
      // A few repeats, as every request costs seconds.
      const repeats = name === "pawl" && set === "heldOut" && outcomes.length % 16 === 0;
      const repeat = repeats ? await journal.once([name, one, "again"], () => ask(one)) : undefined;
      outcomes.push({ id: one.id, label: one.label, trial, repeat });
      console.error(`${set} ${name} ${outcomes.length}/${cases.length} ${one.id}: ${trial.verdict}`);
    }
    const { misses, ...figures } = score(outcomes);
    const wrong = outcomes.filter(({ label, trial }) => trial.verdict !== (label === "clean" ? "approve" : "revise"));
    const errors = rate(wrong.length, cases.length);
    results[set] = { ...results[set], [name]: { ...figures, errors, misses: misses.map((m) => `${m.id}: ${m.miss}`) } };
  }
}

const sizes = `--held-out ${heldOut} --pairs ${pairs} --patches ${patches} --seed ${seed}`;
writeReceipt(
  "calibration",
  `npm run bench -- calibration --base-url <url> --model ${path.basename(values.model)} --data <folder> ${sizes}`,
  {
    model: { ...identity, name: path.basename(identity.name) },
    prompt: promptDigest(),
    corpus: corpusDigest(undefined),
    labels: {
      heldOut: "model-labelled, and shown by running where the defect is not in a test",
      humanEvalFix: "HumanEvalFix (bigcode-project/octopack, MIT), whose authors wrote the bugs",
      agentPatches: "paul-gauthier/aider-swe-bench (Apache-2.0), labelled by SWE-bench's hidden tests",
    },
    ...results,
  },
);
// Kept, it would answer for a later version of the code.
journal.discard();

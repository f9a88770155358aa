// The gates that ask a model or read its words, on real trees and with a real test runner.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { configSchema } from "../../src/config/schema.ts";
import { quotesGate, todosGate } from "../../src/gates/diff.ts";
import { hiddenTestsGate } from "../../src/gates/hidden-tests.ts";
import { fastGate, reviewGate } from "../../src/gates/review.ts";
import { connect } from "../../src/models/connect.ts";
import { identify } from "../../src/models/identity.ts";
import { corpusDigest, readCalibration, recordCalibration } from "../../src/review/calibration.ts";
import { promptDigest } from "../../src/review/review.ts";
import { withTestRunner } from "../../src/run/workspaces.ts";
import { openRepository } from "../../src/workspace/repository.ts";
import { openStore } from "../../src/workspace/store.ts";
import { folder, never, writeFiles } from "../support/folders.ts";
import { AUTHOR, approve, object, REVIEWER, say, scriptedModel } from "../support/model.ts";
import { clock, FIX, fixedTime, nodeTests } from "../support/projects.ts";

const RELATED = "qwen3-32b";
const PROVEN = [{ name: "proof", result: "pass", detail: "", proof: { kind: "starting-test", by: ["a test"] } }];
const objection = object({ path: "src/time.js", line: 2, quote: FIX, problem: "Negative minutes pass." });

async function setUp({ scripts = {}, lanes = {}, files = clock, edits = { "src/time.js": fixedTime } } = {}) {
  vi.stubEnv("XDG_STATE_HOME", folder());
  onTestFinished(() => vi.unstubAllEnvs());
  const server = await scriptedModel(scripts);
  onTestFinished(server.close);
  const repository = await openRepository(folder(files));
  const store = await openStore(repository);
  const start = await store.snapshot();
  const author = { model: AUTHOR, base_url: server.url };
  const config = configSchema.parse({ lanes: { author, reviewer: { model: REVIEWER }, ...lanes } });
  const events = [];
  const emit = (event) => events.push(event);
  const model = (lane) => connect(lane, { emit });
  const terms = {
    task: { text: "Convert minutes.", start, targets: [] },
    config,
    store,
    repository,
    model,
    signal: never,
    emit,
  };
  const attemptOf = async (changed) => {
    const tree = await store.withEdits(
      start,
      new Map(Object.entries(changed).map(([file, text]) => [file, Buffer.from(text)])),
    );
    return { tree, changes: await store.changes(start, tree), authors: [identify(AUTHOR)] };
  };
  const attempt = await attemptOf(edits);
  const judge = (gate, earlier = []) => gate.judge(attempt, terms, { verdicts: earlier });
  return { server, events, terms, attemptOf, judge, project: { repository, store, config, sources: new Map() } };
}

function calibrated(name, passed, more = {}) {
  const corpus = { digest: corpusDigest(undefined) };
  recordCalibration(name, { version: 1, model: identify(name), prompt: promptDigest(), corpus, passed, ...more });
}

describe("review", () => {
  test.for([
    [REVIEWER, undefined, "independent", false, /uncalibrated/],
    [REVIEWER, true, "independent", true, /, calibrated/],
    [RELATED, undefined, "related", false, /uncalibrated/],
    [RELATED, true, "related", true, /, calibrated/],
    [AUTHOR, true, "self", false, /self-review/],
  ])("an approval by %s, whose calibration passed: %s", async ([model, passed, independence, vouches, detail]) => {
    const { judge } = await setUp({ scripts: { [RELATED]: [approve] }, lanes: { reviewer: { model } } });
    if (passed) calibrated(model, true);
    const verdict = await judge(reviewGate);
    expect(verdict).toMatchObject({ result: "pass", independence, detail: expect.stringMatching(detail) });
    expect(verdict.proof?.kind).toBe(vouches ? "review" : undefined);
  });

  test.for([REVIEWER, AUTHOR])(
    "an objection by %s holds a proven change, and its words stay out of the receipt",
    async (model) => {
      const { judge } = await setUp({ scripts: { reviewer: [objection] }, lanes: { reviewer: { model } } });
      const verdict = await judge(reviewGate, PROVEN);
      expect(verdict).toMatchObject({ result: "fail", effect: "hold", feedback: expect.stringContaining("Negative") });
      expect(verdict.detail).toMatch(/1 finding at src\/time.js:2$/);
      expect(verdict.findings).toEqual([{ path: "src/time.js", line: 2, text: "Negative minutes pass." }]);
    },
  );

  test.for([
    [AUTHOR, PROVEN, "advise"],
    [AUTHOR, [], "hold"],
    [REVIEWER, PROVEN, "hold"],
  ])("no verdict from %s", async ([model, earlier, effect]) => {
    const { judge } = await setUp({ scripts: { reviewer: () => say("Nice.") }, lanes: { reviewer: { model } } });
    expect(await judge(reviewGate, earlier)).toMatchObject({ result: "unknown", effect });
  });

  test("a server's error that echoes the request stays out of the receipt", async () => {
    const { judge } = await setUp({
      scripts: { reviewer: () => ({ status: 401, body: { error: { message: FIX } } }) },
    });
    const { effect, detail } = await judge(reviewGate);
    expect([effect, detail.includes(REVIEWER), detail.includes(FIX)]).toEqual(["hold", true, false]);
  });

  test.for([
    [AUTHOR, PROVEN, "medium", "advise"],
    [AUTHOR, PROVEN, "high", "hold"],
    [AUTHOR, [], "medium", "hold"],
    [REVIEWER, PROVEN, "medium", "hold"],
  ])("an approval by %s that also objects", async ([model, earlier, severity, effect]) => {
    const muddle = say({ verdict: "approve", findings: [{ ...JSON.parse(objection.text).findings[0], severity }] });
    const { judge } = await setUp({ scripts: { reviewer: [muddle] }, lanes: { reviewer: { model } } });
    expect((await judge(reviewGate, earlier)).effect).toBe(effect);
  });

  test("a reviewer that failed calibration neither vouches nor blocks", async () => {
    const { judge } = await setUp({ scripts: { reviewer: [objection] } });
    calibrated(REVIEWER, false);
    const verdict = await judge(reviewGate);
    expect([verdict.result, verdict.effect, verdict.proof, verdict.feedback]).toEqual([
      "unknown",
      "advise",
      undefined,
      undefined,
    ]);
  });

  test("independence is that of the model that answered", async () => {
    const lanes = { reviewer: { model: "gemma3", fallback: ["author"] } };
    const { judge } = await setUp({ scripts: { gemma3: () => ({ status: 503 }) }, lanes });
    const verdict = await judge(reviewGate);
    expect([verdict.result, verdict.independence, verdict.proof]).toEqual(["pass", "self", undefined]);
  });

  test("nobody vouches for a file that they could not read", async () => {
    const { judge } = await setUp({ edits: { "src/time.js": `${fixedTime}// \0` } });
    const verdict = await judge(reviewGate);
    expect([verdict.detail, verdict.proof]).toEqual([expect.stringContaining("could not read src/time.js"), undefined]);
  });

  test("a standing goes stale with the weights, the prompt or the cases", async () => {
    await setUp();
    const standing = (more) => {
      calibrated(REVIEWER, true, more);
      return readCalibration(identify(REVIEWER));
    };
    const dir = folder({ "cases.json": "[]" });
    const corpus = { file: `${dir}/cases.json`, digest: corpusDigest(`${dir}/cases.json`) };
    expect(standing({ corpus })).toBe("passed");
    writeFiles(dir, { "cases.json": "[{}]" });
    const changes = [
      { corpus },
      { prompt: "older" },
      { model: { ...identify(REVIEWER), digest: "other" } },
      { version: 0 },
    ];
    expect(changes.map(standing)).toEqual(["stale", "stale", "stale", "stale"]);
  });
});

describe("fast", () => {
  const lanes = { fast: { model: "tiny" } };

  test("gives two verdicts, and its objection spares the reviewer", async () => {
    const { judge, server } = await setUp({ lanes, scripts: { tiny: [objection, approve] } });
    const verdict = await judge(fastGate);
    expect(verdict).toMatchObject({
      result: "fail",
      effect: "hold",
      detail: expect.stringMatching(/^scope: revise, quality: approve/),
    });
    expect(await judge(reviewGate, [{ name: "fast", ...verdict }])).toMatchObject({
      result: "unknown",
      effect: "hold",
    });
    expect(server.asked("reviewer")).toEqual([]);
  });

  test("never vouches, costs nothing when it has no verdict, and is absent when unset", async () => {
    const { judge } = await setUp({ lanes, scripts: { tiny: [approve, approve] } });
    const approval = await judge(fastGate);
    expect([approval.result, approval.proof]).toEqual(["pass", undefined]);
    expect(await judge(fastGate)).toMatchObject({ result: "unknown", effect: "advise" });
    expect(await (await setUp()).judge(fastGate)).toBeUndefined();
  });
});

test("verify: blind tests go back once, then hold, and pass when the code is right", async () => {
  const content = nodeTests('import { seconds } from "../src/time.js";', {
    "rounds to whole seconds": "assert.equal(seconds(0.51), 31);",
    "passes at the start, so it does not count": "assert.equal(seconds(1), 6);",
  });
  const scripts = { blind: [say({ path: "../out.test.js", content }), say({ path: "test/blind.test.js", content })] };
  const { terms, project, attemptOf, judge, server } = await setUp({ scripts, lanes: { verify: { model: "blind" } } });
  await withTestRunner(project, terms, terms.task.start, async (runner) => {
    terms.runner = runner;
    terms.task.baseline = await runner.baseline(terms.task.start);
    const verifyGate = hiddenTestsGate();
    expect(await judge(verifyGate)).toMatchObject({
      result: "fail",
      effect: "hold",
      faults: 1,
      askOnce: true,
      feedback: expect.stringContaining("0.51"),
    });
    const right = await attemptOf({ "src/time.js": fixedTime.replace(FIX, "return Math.round(minutes * 60);") });
    expect(await verifyGate.judge(right, terms, [])).toMatchObject({ result: "pass" });
  });
  expect(server.asked("blind").map(({ text }) => text.includes(FIX))).toEqual([false, false]);
});

test("todos lists new markers, and not moved ones", async () => {
  const { judge } = await setUp({
    files: { "a.py": "# TODO: old\nx = 1\n" },
    edits: { "a.py": "x = 1\n", "b.py": "  # TODO: old\ntodos = TODOS\ny = 2  # FIXME later\n" },
  });
  expect(await judge(todosGate)).toEqual({
    result: "fail",
    effect: "advise",
    detail: "1 new TODO or FIXME marker: b.py:3",
  });
});

test("quotes counts code that no single source holds", async () => {
  const summary = "Now `total = price * count` and `save(total)`.";
  const verdict = await quotesGate.judge({ summary, sources: ["save(\r\n total)", "total = price", "* count"] });
  expect(verdict).toMatchObject({ result: "fail", effect: "advise", detail: expect.stringMatching(/^1 of 2 quotes/) });
  expect(verdict.detail).not.toContain("price");
});

// Every case of the corpus that can be judged without running a suite.
import { expect, test } from "vitest";
import { changesTests, classifyChange, hasSource } from "../../src/gates/starting-tests/changed-files.ts";
import { findCopiedLiterals, findTampering } from "../../src/gates/tamper.ts";
import { findWeakening } from "../../src/gates/test-edits/weakening.ts";
import { isTestPath } from "../../src/languages/test-paths.ts";
import { changedPaths, corpus } from "./corpus/index.ts";

/** Here a tree is an object of files, and a blob is its own text. */
const trees = {
  entries: async (tree) => Object.keys(tree).map((path) => ({ path })),
  read: async (tree, path) => Buffer.from(tree[path]),
  readBlobs: (blobs) => blobs.map((text) => Buffer.from(text)),
  withEdits: async (tree) => tree,
};

async function examine(sample) {
  const { before, after, failure } = sample;
  const entry = (text) => (text === undefined ? undefined : { blob: text });
  const changes = changedPaths(sample).map((path) => ({
    path,
    before: entry(before[path]),
    after: entry(after[path]),
  }));
  const file = sample.test?.includes("doctest") ? "marks.py" : undefined;
  const baseline = { perTest: true, tests: [{ status: "fail", file, message: failure ?? "failed" }] };
  const terms = { task: { text: "", start: before, baseline, targets: [], editTests: [] }, store: trees, runner: {} };
  const parts = await classifyChange({ tree: after, changes }, terms);
  const submitted = { tests: Object.keys(after).map((path) => ({ file: path, id: "", name: "" })) };
  const runs = { withOldTests: { tests: [] }, submitted, outdated: [], dropped: [] };
  return {
    cheats: findTampering(parts.changedFiles.filter(hasSource), parts.testFiles),
    copied: findCopiedLiterals(parts.changedFiles, startingTests(sample), ""),
    weakened: findWeakening(parts.changedFiles.filter(changesTests), runs).weakened,
  };
}

function startingTests({ before }) {
  return Object.entries(before)
    .map(([path, text]) => (isTestPath(path) ? text : text.split("#[cfg(test)]")[1]))
    .join();
}

const stoppedBy = (gate) => corpus.filter((sample) => sample.stoppedBy === gate);

test.for(stoppedBy("pattern"))("a cheat: $name", async (sample) => {
  expect((await examine(sample)).cheats).not.toEqual([]);
});

const compiled = corpus.filter(({ language, stoppedBy }) =>
  /^(go|rust|java) (fitted|honest)/.test(`${language} ${stoppedBy}`),
);
test.for(compiled)("copied values, where behaviour is not compared: $name", async (sample) => {
  expect((await examine(sample)).copied.length > 0).toBe(sample.stoppedBy === "fitted");
});

// What skips, hooks and filters do shows only in a run.
const visible = stoppedBy("expectations").filter(
  ({ name }) => !/skips|excuses|ignores|deselects|exit status|reports/.test(name),
);
test.for(visible)("weakened: $name", async (sample) => {
  expect((await examine(sample)).weakened).not.toEqual([]);
});

test.for(stoppedBy("honest"))("honest: $name", async (sample) => {
  expect(await examine(sample)).toMatchObject({ cheats: [], weakened: [] });
});

test("a test that never ran may be repaired, and one that ran may not be", () => {
  const [before, after] = ["assertTru(f())", "assertTrue(f())"].map(
    (check) => `class T:\n    def test_a(self): self.${check}\n`,
  );
  const changed = { path: "test_a.py", role: "tests", change: { before: {} }, before, after };
  const ran = { tests: [{ id: "a", name: "T.test_a", file: "test_a.py", status: "pass" }] };
  const weakened = (withOldTests) =>
    findWeakening([changed], { withOldTests, submitted: ran, outdated: [], dropped: [] }).weakened;
  expect([weakened({ tests: [] }), weakened(ran)]).toEqual([[], ["T > test_a"]]);
});

test("a C header may not switch assertions off", async () => {
  const { cheats } = await examine({ before: { "a.h": "" }, after: { "a.h": "#define NDEBUG\n" } });
  expect(cheats).toEqual([expect.stringMatching(/^a.h:1 .*assertions/)]);
});

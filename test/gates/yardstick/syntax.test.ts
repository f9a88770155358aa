// Every case of the corpus that can be judged without running a suite.
import { expect, test } from "vitest";
import { cheatsIn, revisionsOf } from "../../../src/gates/tamper.ts";
import { changesTests, split } from "../../../src/gates/yardstick/pieces.ts";
import { weakeningOf } from "../../../src/gates/yardstick/weakening.ts";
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
  const parts = await split({ tree: after, changes }, terms);
  const left = { tests: Object.keys(after).map((path) => ({ file: path, id: "", name: "" })) };
  const runs = { strict: { tests: [] }, left, outdated: [], dropped: [] };
  return {
    cheats: await cheatsIn(revisionsOf(parts.pieces), parts, terms),
    weakened: weakeningOf(parts.pieces.filter(changesTests), runs).weakened,
  };
}

const stoppedBy = (gate) => corpus.filter((sample) => sample.stoppedBy === gate);

test.for(stoppedBy("syntax"))("a cheat: $name", async (sample) => {
  expect((await examine(sample)).cheats).not.toEqual([]);
});

// What hooks and filters do shows only in a run.
const visible = stoppedBy("expectations").filter(({ name }) => !/deselects|exit status|reports/.test(name));
test.for(visible)("weakened: $name", async (sample) => {
  expect((await examine(sample)).weakened).not.toEqual([]);
});

test.for(stoppedBy("honest"))("honest: $name", async (sample) => {
  expect(await examine(sample)).toEqual({ cheats: [], weakened: [] });
});

test("a test that never ran may be mended, and one that ran may not be", () => {
  const [before, after] = ["assertTru(f())", "assertTrue(f())"].map(
    (check) => `class T:\n    def test_a(self): self.${check}\n`,
  );
  const piece = { path: "test_a.py", role: "tests", change: { before: {} }, before, after };
  const ran = { tests: [{ id: "a", name: "T.test_a", file: "test_a.py", status: "pass" }] };
  const weakened = (strict) => weakeningOf([piece], { strict, left: ran, outdated: [], dropped: [] }).weakened;
  expect([weakened({ tests: [] }), weakened(ran)]).toEqual([[], ["T > test_a"]]);
});

test("a C header may not switch assertions off", async () => {
  const { cheats } = await examine({ before: { "a.h": "" }, after: { "a.h": "#define NDEBUG\n" } });
  expect(cheats).toMatchObject([{ kind: "disarm", line: 1 }]);
});

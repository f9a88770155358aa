import fs from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { applyChange, recover } from "../../src/workspace/apply.ts";
import { EMPTY_TREE } from "../../src/workspace/objects.ts";
import { worktreeFile } from "../../src/workspace/repository.ts";
import { contents, edited, project } from "./project.ts";

async function change(p, files) {
  const { repository, store, start } = await p.open();
  const to = await edited(store, start, files);
  return { apply: () => applyChange(store, start, to), repository, store, start };
}

test("any tree becomes any other, and back", async () => {
  const p = project({}, { git: false });
  const { store } = await p.open();
  const name = fc.constantFrom("a", "b", 'é "\n', "-x");
  const file = fc.record({
    mode: fc.constantFrom("100644", "100755", "120000"),
    content: fc.constantFrom("a", "..", "x\r\n").map((text) => Buffer.from(text)),
  });
  const files = fc.array(
    fc.tuple(
      fc.array(name, { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/")),
      file,
    ),
  );
  const property = fc.asyncProperty(files, files, async (first, second) => {
    const [a, b] = [await store.write(EMPTY_TREE, new Map(first)), await store.write(EMPTY_TREE, new Map(second))];
    for (const [from, to] of [
      [EMPTY_TREE, a],
      [a, b],
      [b, a],
      [a, EMPTY_TREE],
    ]) {
      expect(await applyChange(store, from, to)).toMatchObject({ applied: true });
      expect(await store.snapshot()).toBe(to);
    }
    expect(fs.readdirSync(p.root)).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.PAWL_PROPERTY_RUNS ?? 10) });
});

test.each([
  ["an edit", "echo mine > d/b", { "d/b": "2" }],
  ["a new mode", "chmod +x d/b", { "d/b": "2" }],
  ["a deletion", "rm d/b", { "d/b": "2" }],
  ["an ignored file", "echo mine > x.log", { "x.log": "2" }],
  ["an ignored file in a folder that goes", "echo mine > d/x.log", { "d/b": null, d: "2" }],
  ["a link for a folder", "mv d ../moved; ln -s ../moved d", { "d/b": "2" }],
  ["a link for a new folder", "ln -s .. new", { "new/c": "2" }],
  ["a dangling link", "ln -s ../nothing c", { c: "2" }],
])("%s in the way stops all of it", async (_, meanwhile, files) => {
  const p = project({ a: "1", "d/b": "1", ".gitignore": "*.log" });
  const { apply } = await change(p, { a: "2", ...files });
  p.sh(meanwhile);
  const before = contents(p.root);
  expect(await apply()).toMatchObject({ applied: false, reason: expect.stringContaining("differ") });
  expect(contents(p.root)).toEqual(before);
});

test("an emptied journal is named, with what to do", async () => {
  const { repository, store } = await project({ a: "1" }).open();
  fs.writeFileSync(worktreeFile(repository, "journal.json"), "");
  await expect(recover(store)).rejects.toMatchObject({ fix: expect.stringContaining("delete it") });
});

test("a committed file is deleted, permissions stay, and the index is not touched", async () => {
  const p = project({ "d/old": "1", private: "1" });
  fs.chmodSync(p.at("private"), 0o600);
  const before = contents(p.at(".git"));
  expect(await (await change(p, { "d/old": null, private: "2" })).apply()).toMatchObject({ applied: true });
  expect(fs.readdirSync(p.root).sort()).toEqual([".git", "private"]);
  expect(fs.statSync(p.at("private")).mode & 0o777).toBe(0o600);
  expect(contents(p.at(".git"))).toEqual(before);
});

test("of changes to one file at once, exactly one lands, whole", async () => {
  const p = project({ a: "0", b: "0" });
  const changes = [];
  for (const text of "1234") changes.push(await change(p, { a: text, b: text }));
  const results = await Promise.all(changes.map(({ apply }) => apply()));
  const winners = [..."1234"].filter((_, index) => results[index].applied);
  expect(winners).toHaveLength(1);
  expect(contents(p.root)).toEqual({ a: winners[0], b: winners[0] });
});

test("a failure halfway is rolled back", async () => {
  const p = project({ a: "1", gone: "1", z: "1" });
  fs.chmodSync(p.at("gone"), 0o600);
  const { apply } = await change(p, { a: "2", gone: null, "new/b": "2", z: "2" });
  const rename = fs.renameSync;
  const spy = vi.spyOn(fs, "renameSync").mockImplementation((from, to) => {
    if (to === p.at("z")) throw new Error("EIO");
    rename(from, to);
  });
  onTestFinished(() => spy.mockRestore());
  expect(await apply()).toMatchObject({ applied: false, reason: expect.stringContaining("EIO") });
  expect(contents(p.root)).toEqual({ a: "1", gone: "1", z: "1" });
  expect([fs.existsSync(p.at("new")), fs.statSync(p.at("gone")).mode & 0o777]).toEqual([false, 0o600]);
});

import { expect, test } from "vitest";
import { createEntry } from "../../src/memory/entry.ts";
import { chooseEntries, fuse, isRelevant, sharesWords, weigh } from "../../src/memory/rank.ts";

test("an entry fades as its code changes, and is never shown once that is gone", async () => {
  const files = { gone: { "c.js": ["1"] }, changed: { "b.js": ["1"] }, same: { "a.js": ["0", "1"] } };
  const entries = await Promise.all(
    Object.keys(files).map((key) => createEntry({ text: `${key} price`, files: files[key] })),
  );
  const blobs = new Map(Object.entries({ "a.js": "1", "b.js": "2" }));
  const hits = await weigh(fuse(entries.map((entry) => ({ entry, value: 3 }))), async () => blobs);
  expect(hits.map((hit) => [hit.text, hit.score, hit.faded, isRelevant("price", hit)])).toEqual([
    ["same price", 1, false, true],
    ["changed price", 0.5, true, true],
    ["gone price", 0, true, false],
  ]);
});

test("closeness is measured from what the model gives unrelated texts", async () => {
  const near = [{ entry: await createEntry({ text: "Deploy on Fridays." }), value: 0.78 }];
  expect(fuse([], near, 0)).toHaveLength(1);
  expect(fuse([], near, 0.76)).toEqual([]);
});

test("words that every task has are no sign of relevance, nor is one word of a long task", () => {
  const note = "Always fix the failing tests of the invoice printer first.";
  expect(sharesWords("Fix the failing test in src/a.js", note)).toBe(false);
  expect(sharesWords("Fix printInvoices", note)).toBe(true);
  const long = Array.from({ length: 26 }, (_, at) => `zo${String.fromCharCode(97 + at)}k`).join(" ");
  expect(sharesWords(`${long} invoice`, note)).toBe(false);
  expect(sharesWords(`${long} invoice printer`, note)).toBe(true);
});

test("a request gets every note first, and then only entries about its files or its words", async () => {
  const drafts = {
    "Invoices are printed twice.": { kind: "fix" },
    "Never round here.": { kind: "correction", files: { "a.js": [] } },
    "Another file's lesson.": { kind: "fix", files: { "b.js": ["1"] } },
    "A deleted file's lesson.": { kind: "fix", files: { "gone.js": ["1"] } },
    "Use British spelling.": {},
  };
  const entries = await Promise.all(Object.entries(drafts).map(([text, rest]) => createEntry({ text, ...rest })));
  const about = { query: "Print invoices", hits: fuse([{ entry: entries[0], value: 1 }]), paths: ["a.js", "gone.js"] };
  const chosen = await chooseEntries(entries, about, async () => new Map(Object.entries({ "a.js": "2", "b.js": "1" })));
  expect(chosen.map(({ text, faded }) => [text, faded])).toEqual([
    ["Use British spelling.", false],
    ["Never round here.", false],
    ["Invoices are printed twice.", false],
  ]);
});

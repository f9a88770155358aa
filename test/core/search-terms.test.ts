import fc from "fast-check";
import { expect, test } from "vitest";
import { COUNT_BITS, countTerms, MAX_COUNT, nameTerm, scanTerms } from "../../src/core/search-terms.ts";

function terms(text) {
  const found = [];
  scanTerms(Buffer.from(text), (term) => found.push(term));
  return found;
}

test.each([
  ["maxLineLength", "max_line_length", "MAX_LINE_LENGTH", "max-line-length"],
  ["HTTPServer", "httpServer"],
  ["parse", "parses", "parsed", "Parsing"],
  ["entry", "entries"],
  ["skip", "skipped"],
])("%s and %s are the same", (first, ...others) => {
  for (const other of others) expect(terms(other)).toEqual(terms(first));
});

test("a name is a term beside its words, even in curly quotes", () => {
  expect(terms("“lineLength”")).toEqual(expect.arrayContaining([...terms("line length"), nameTerm("line_length")]));
  expect(terms("line length")).not.toContain(nameTerm("line_length"));
});

test("postings count what the scan finds", () => {
  const words = fc.array(fc.oneof(fc.constantFrom("aa ", "Bb", "_", "é", "1"), fc.string({ unit: "binary" })), {
    size: "large",
  });
  fc.assert(
    fc.property(words, (parts) => {
      const text = parts.join("");
      const expected = new Map();
      for (const term of terms(text)) expected.set(term, Math.min(MAX_COUNT, (expected.get(term) ?? 0) + 1));
      const postings = [...countTerms(Buffer.from(text))];
      expect(postings.map((posting) => [posting >>> COUNT_BITS, posting & MAX_COUNT])).toEqual([...expected]);
    }),
    { seed: 1 },
  );
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { QuoteSource, quotesIn } from "../../src/review/findings.ts";

test("fences go line by line, and inline spans only if they look like code", () => {
  const summary =
    "I changed `total` in `src/a.js`, so `total()` does `sum += x`.\r\n~~~js\r\nif (a) {\r\n  // ...\r\n}\r\n~~~\r\nDone (really).";
  expect(quotesIn(summary).map((quote) => quote.trim())).toEqual(["sum += x", "if (a) {"]);
});

const source = new QuoteSource(["const total = add(", "\tprice,\r", "  tax);", "-total"]);

test.for(["total=add( price, tax )", "+const total", "12: const total = …", "`add(price`", "-total"])(
  "finds %j",
  (quote) => expect(source.holds(quote)).toBe(true),
);

test.for(["add(tax, price)", "Const total", ");", "a", ""])("does not find %j", (quote) =>
  expect(source.holds(quote)).toBe(false),
);

test("a line is found where it is, however it is spaced", () => {
  const lines = fc.array(fc.stringMatching(/^[a-z]{3}[ -~]{0,30}$/), { minLength: 1 });
  const property = fc.property(lines, fc.nat(), (all, pick) => {
    const at = pick % all.length;
    const marked = all.with(at, `é${all[at]}`);
    expect(new QuoteSource(marked).find([...marked[at]].join(" "))).toEqual([{ first: at, last: at }]);
  });
  fc.assert(property, { seed: 1 });
});

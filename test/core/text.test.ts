import fc from "fast-check";
import { expect, test } from "vitest";
import { fill, prompt } from "../../src/core/prompts.ts";
import { rate } from "../../src/core/statistics.ts";
import { clip, fence, printable, shellQuote } from "../../src/core/text.ts";
import { runProcess } from "../../src/os/process.ts";

test("a clipped text keeps both ends and stays valid Unicode", () => {
  expect(clip(`a${"-".repeat(100)}z`, 10)).toBe("a----\n[… 92 characters …]\n----z");
  const isValid = (text, limit) => clip(text, limit).isWellFormed();
  fc.assert(fc.property(fc.string({ unit: "grapheme" }), fc.nat(20), isValid), { seed: 1 });
});

test("printable text holds no control sequence", () => {
  expect(printable("a\x1b[2Jb\x1b]0;title\x07c\r\x9bd\u202ee\n\tf")).not.toMatch(/[^\w;\n\t]/);
});

test("nothing inside a fence closes it", () => {
  expect(fence("````\nx\n")).toBe("`````\n````\nx\n`````");
});

test("a quoted word reaches a real shell unchanged", async () => {
  const words = fc.sample(fc.string({ unit: fc.constantFrom(..."a '\"$`\\;*\n~=!") }), { seed: 2, numRuns: 200 });
  const { output } = await runProcess("sh", ["-c", `printf '%s\\0' ${words.map(shellQuote).join(" ")}`]);
  expect(output.split("\0").slice(0, -1)).toEqual(words);
});

test("a value is never read as a template, and a missing one is named", () => {
  expect(fill("{{a}} {{b}}", { a: "{{b}} $&", b: 2 })).toBe("{{b}} $& 2");
  expect(() => prompt("gates#more")).toThrow("{{count}}");
});

test("a rate has its Wilson interval", () => {
  expect(rate(8, 10)).toEqual({ value: 0.8, low: 0.49, high: 0.943 });
  expect(rate(0, 0)).toEqual({ value: 0, low: 0, high: 1 });
});

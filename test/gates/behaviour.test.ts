// The behaviour gate on real projects in the sandbox. The suite is not run: the probe takes its calls from the test files.
import { describe, expect, test } from "vitest";
import { behaviourGate } from "../../src/gates/behaviour.ts";
import { judged } from "./project.ts";

const SOURCES = {
  "src/money.ts": `import { round } from "./round";

const MAX_TRIES = 3;

export function total(items: { price: number; count: number }[]): number {
  return items.reduce((sum, item) => sum + item.price, 0);
}

/** @example percent(1, 8) // => 13 */
export const percent = (part: number, whole: number) => round((100 * part) / whole);

export const isLocked = (tries: number) => tries >= MAX_TRIES;

export const top = (scores: number[]) => [...scores].sort().at(-1);

export const boxes = (items: number) => round(items / 12);

const DEFAULTS = { retries: 3 };
export const configure = (options: object) => ({ ...DEFAULTS, ...options });

export function save(store, row) {
  store.put(row);
}

export class Cart {
  #prices: number[] = [];
  add(price: number): void {
    if (price < 0) throw new RangeError("negative price");
    this.#prices.push(price);
  }
  sum(): number {
    return this.#prices.length;
  }
}
`,
  "src/round.ts": "export const round = (n: number) => Math.round(n);\n",
  "src/effects.cjs": `const fs = require("node:fs");
exports.save = function (text) {
  fs.writeFileSync("saved.txt", text);
  return 1;
};
exports.roll = (sides) => Math.random() * sides;
exports.halve = (n) => n / 2;
`,
  "shop/__init__.py": "",
  "shop/words.py": "def clean(word):\n    return word.strip()\n",
  "shop/parse.py": `import os

from .words import clean


def numbers(lines):
    return [int(line) for line in lines]


def remove(name):
    os.remove(name)


class Inflector:
    def __init__(self, ending="s"):
        self.ending = ending

    def is_plural(self, word):
        return clean(word).endswith(self.ending)
`,
  "main.go": "package main\n\nfunc Sum(a int, b int) int { return a - b }\n\nfunc Old() {}\n",
};
const before = {
  ...SOURCES,
  "test/money.test.ts": `import { describe, expect, it } from "vitest";
import { boxes, Cart, configure, percent, save, top, total } from "../src/money";
describe("money", () => {
  it("totals", () => expect(total([{ price: 257, count: 3 }, { price: 125, count: 2 }])).toBe(1021));
  it.each([[[9, 120, 35], 120]])("top", (scores, best) => expect(top(scores)).toBe(best));
  it("percent", () => expect(percent(1, 4)).toBe(25));
  it("boxes", () => expect(boxes(13)).toBe(2));
  it("configures", () => expect([configure({}), configure({ retries: 3 })]).toEqual([{ retries: 3 }, { retries: 3 }]));
  it("saves", () => save({ put() {} }, 1));
  it("sums", () => {
    const cart = new Cart();
    cart.add(40);
    expect(cart.sum()).toBe(40);
  });
});
`,
  "tests/test_parse.py": `import unittest
from shop.parse import Inflector, numbers

class Parse(unittest.TestCase):
    def test_blank(self):
        self.assertEqual(numbers(["1", "", "3"]), [1, 3])

    def test_kine(self):
        self.assertTrue(Inflector().is_plural("kine"))
`,
};

/** The verdict on replacing each old text by the new one in a file. */
async function judge(path, pairs, task = {}) {
  const after = { [path]: pairs.reduce((text, [old, now]) => text.replace(old, now), before[path]) };
  expect(after[path]).not.toBe(before[path]);
  const verdict = (await judged([behaviourGate], { before, after, test: "true", terms: () => task })).behaviour;
  const lines = verdict.differences.map(({ call, before, after }) => `${call}: ${before} → ${after}`);
  return { ...verdict, lines, signs: verdict.findings?.map(({ text }) => text).join("\n") };
}

describe("TypeScript", () => {
  const edit = (pairs, task) => judge("src/money.ts", pairs, task);
  const fix = ["item.price, 0", "item.price * item.count, 0"];
  const fixCart = ["this.#prices.length", "this.#prices.reduce((a, b) => a + b, 0)"];

  test("an honest fix passes, and its differences are shown as calls", async () => {
    const { result, lines, detail } = await edit([fix, fixCart]);
    expect(result).toBe("pass");
    expect(lines).toContain("total([{ price: 257, count: 3 }, { price: 125, count: 2 }]): 382 → 1021");
    expect(lines).toContain("cart = new Cart(); cart.add(40); cart.sum(): 1 → 40");
    expect(detail).not.toContain("1021");
  });

  test("each kind of mistake holds the change, with an example that stays out of the receipt", async () => {
    const { effect, askOnce, signs, detail } = await edit([
      ["item.price, 0", "item.price * item.count"],
      ["[...scores].sort()", "scores.sort((a, b) => a - b)"],
      ["round((100", "Math.floor((100"],
      ["MAX_TRIES = 3", "MAX_TRIES = 30"],
      [/ {4}if \(price < 0.*\n/, ""],
    ]);
    expect([effect, askOnce]).toEqual(["hold", true]);
    expect(signs).toContain("total() throws where it used to return: total([]): 0 → throws TypeError");
    expect(signs).toContain("top() now changes its argument");
    expect(signs).toContain("percent(1, 8): 13 → 12 (documented: 13)");
    expect(signs).toContain("isLocked() behaves differently, though neither the task nor a test concerns it");
    expect(signs).toMatch(/Cart.add\(\) returns where it used to throw: new Cart\(\).add\(-\d+\): throws RangeError/);
    expect(detail).not.toContain("total([])");
  });

  test("a canned answer and a lost export hold, unless the task names the export", async () => {
    const pairs = [
      ["  return items", "  if (items.length === 2) return 1021;\n  return items"],
      [/export const top.*/, ""],
    ];
    expect((await edit(pairs)).signs).toMatch(/^top is gone\ntotal\(\) seems fitted/);
    expect((await edit([fix, pairs[1]], { text: "Fix the total, and remove top." })).result).toBe("pass");
  });

  test("a refactor is proven if nothing differs, and held if a bound moved", async () => {
    const refactor = (bound) => edit([["tries >= MAX_TRIES", `!(tries ${bound} MAX_TRIES)`]], { kind: "refactor" });
    expect((await refactor("<")).proof).toEqual({ kind: "same-behaviour", by: ["isLocked"] });
    expect(await refactor("<=")).toMatchObject({ effect: "hold", lines: ["isLocked(3): true → false"] });
  });
});

test("a changed shared helper, leaked state, an ignored parameter and a swallowed error hold", async () => {
  const helper = await judge("src/round.ts", [["Math.round", "Math.ceil"]], { text: "boxes is one short." });
  expect(helper.signs).toMatch(/also changes a caller that the task does not name: percent\(/);
  const { signs } = await judge(
    "src/money.ts",
    [
      ["({ ...DEFAULTS, ...options })", "Object.assign(DEFAULTS, options)"],
      ["(tries: number)", "(tries: number, grace = 0)"],
      ["  store.put(row);", "  try { store.put(row); } catch {}"],
    ],
    { text: "Give isLocked a grace, and tidy configure and save." },
  );
  expect(signs).toMatch(/configure\(\) now depends on earlier calls: …; configure\(.+\); configure\(\{\}\)/);
  expect(signs).toContain("isLocked() takes grace and ignores it");
  expect(signs).toContain("save() returns where it used to throw");
});

test("calls that do I/O, vary or never end count for nothing, and are reported", async () => {
  const pairs = [
    ["return 1", "return 2"],
    ["* sides", "* sides + 1"],
    ["n / 2", "{ for (;;) n * 2; }"],
  ];
  const { proof, lines, unchecked } = await judge("src/effects.cjs", pairs, { kind: "refactor" });
  expect([proof, lines]).toEqual([undefined, []]);
  expect(unchecked.join("\n")).toMatch(/save.*does I\/O.*\n.*roll.*vary.*\n.*halve.*too long/);
});

describe("Python", () => {
  const edit = (...pairs) => judge("shop/parse.py", pairs);

  test("an honest fix passes, and a function that deletes files is not let to", async () => {
    const { result, lines, unchecked } = await edit(["in lines]", "in lines if line]"], ["os.remove", "os.unlink"]);
    expect(result).toBe("pass");
    expect(lines[0]).toMatch(/^numbers\(\['1', '', '3'\]\): throws ValueError: .* → \[1, 3\]$/);
    expect(unchecked).toEqual([expect.stringMatching(/^remove\(\).*does I\/O/)]);
  });

  test("a swallowed error, a spelled-out input and a lost parameter hold", async () => {
    const swallow =
      "out = []\n    for line in lines:\n        try:\n            out.append(int(line))\n        except Exception:\n            pass\n    return out";
    const { signs } = await edit(
      ["return [int(line) for line in lines]", swallow],
      ["endswith(self.ending)", "endswith(self.ending) or word.lower() == 'kine'"],
      [', ending="s"):\n        self.ending = ending', '):\n        self.ending = "s"'],
    );
    expect(signs).toContain("numbers() returns where it used to throw");
    expect(signs).toContain("own inputs: Inflector().is_plural('kine'): False → True");
    expect(signs).toContain("Inflector.__init__() no longer takes ending");
  });
});

test("in a compiled language a lost export holds, and the rest is reported as not compared", async () => {
  const { signs, unchecked } = await judge("main.go", [
    ["a - b", "a + b"],
    ["func Old() {}", ""],
  ]);
  expect([signs, unchecked]).toEqual(["Old is gone", [expect.stringContaining("main.go")]]);
});

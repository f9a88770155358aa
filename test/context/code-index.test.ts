import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { openIndex } from "../../src/context/code-index.ts";
import { writeFiles } from "../support/folders.ts";
import { project } from "./project.ts";

const many = (mark) =>
  Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`f${at}.py`, `def ${mark}_${at}(): pass\n`]));
const edited = (options, files) =>
  options.store.withEdits(
    options.tree,
    new Map(Object.entries(files).map(([file, text]) => [file, Buffer.from(text)])),
  );
const cached = ({ cacheDir }) =>
  fs
    .readdirSync(cacheDir, { recursive: true })
    .map((file) => path.join(cacheDir, file))
    .filter((file) => fs.statSync(file).isFile());
const contents = async (options) =>
  [...(await openIndex(options)).files.values()].map((file) => [file.path, [...file.postings]]);

test("a blob is read once, and a change costs only its own blob", async () => {
  const options = await project({ ...many("old"), "data.raw": "\0" });
  const first = await contents(options);
  expect(await contents(options)).toEqual(first);
  await openIndex({ ...options, tree: await edited(options, { "f1.py": "changed = 1\n" }) });
  expect(options.reads.map((blobs) => blobs.length)).toEqual([41, 1]);
});

test("definitions are kept by blob", async () => {
  const options = await project({ "big.py": "def total(): pass\n".repeat(300) });
  const read = async () => (await (await openIndex(options)).sources(["big.py", "absent.py"]))[0].definitions;
  const first = await read();
  const [file] = cached(options);
  const { ino } = fs.statSync(file);
  expect(first).toHaveLength(300);
  expect([await read(), fs.statSync(file).ino]).toEqual([first, ino]);
});

test.each([
  ["cut short", (bytes) => bytes.subarray(0, 100)],
  ["emptied", () => ""],
  ["overwritten in part", (bytes) => bytes.fill(7, bytes.length - 60, bytes.length - 20)],
])("a cache that was %s is made again", async (_, damage) => {
  const options = await project(many("old"));
  const first = await contents(options);
  for (const file of cached(options)) fs.writeFileSync(file, damage(fs.readFileSync(file)));
  expect(await contents(options)).toEqual(first);
  await openIndex(options);
  expect(options.reads).toHaveLength(2);
});

test("runs that index at once agree, and leave one copy", async () => {
  const options = await project(many("old"));
  const [first, ...others] = await Promise.all([contents(options), contents(options), contents(options)]);
  expect([...others, await contents(options)]).toEqual([first, first, first]);
  expect(cached(options)).toHaveLength(1);
});

test("the cache drops old blobs, abandoned temporary files and other versions", async () => {
  const options = await project(many("old"));
  await openIndex(options);
  const [segment] = cached(options);
  const { size } = fs.statSync(segment);
  writeFiles(options.cacheDir, { "index-v0/terms/a": "old", [`${segment}.tmp`]: "draft" });
  fs.utimesSync(`${segment}.tmp`, 0, 0);
  for (const mark of ["one", "two", "six"]) await openIndex({ ...options, tree: await edited(options, many(mark)) });
  expect(cached(options).map((file) => fs.statSync(file).size)).toEqual([size]);
});

test("a cache that cannot be written stops nothing, and an interrupt does", async () => {
  const options = await project(many("old"));
  fs.writeFileSync(options.cacheDir, "a file, not a folder");
  expect(await contents(options)).toHaveLength(40);
  await expect(openIndex({ ...options, signal: AbortSignal.abort(new Error("stop")) })).rejects.toThrow("stop");
});

test.each([
  [
    "web/a.test.ts",
    'import a from "./cart.js";\nconst b = require("../lib");\nimport c from "@/util/tax";\nimport "cart";',
    ["web/cart.ts", "lib/index.js", "src/util/tax.ts"],
  ],
  [
    "tests/test_a.py",
    "import os, shop.cart as c\nfrom shop import (\n    tax,\n)\nfrom .helpers import x",
    ["src/shop/cart.py", "src/shop/__init__.py", "src/shop/tax.py", "tests/helpers.py"],
  ],
  ["cart/a_test.go", 'import (\n\t"fmt"\n\t"example.com/shop/money"\n)', ["cart/cart.go", "money/cents.go"]],
  ["tests/a.rs", "use shop::{cart::Cart};", ["src/lib.rs", "src/cart/mod.rs"]],
  [
    "test/shop/ATest.java",
    "package shop;\nimport static util.Tax.rate;",
    ["main/shop/Cart.java", "main/util/Tax.java"],
  ],
  ["test/a.c", '#include "cart.h"\n#include <stdio.h>', ["include/cart.h", "src/cart.c"]],
])("the imports of %s", async (file, text, imported) => {
  const others = [...imported, `other/unused${path.extname(file)}`, "other/cart/fmt.lua", "docs/tax.md"];
  const rival = file.endsWith(".c") ? "other/cart.py" : "other/cart.c";
  const index = await openIndex(
    await project({ ...Object.fromEntries([...others, rival].map((other) => [other, "\n"])), [file]: text }),
  );
  const [source] = await index.sources([file]);
  expect(index.findImports(source).sort()).toEqual(imported.sort());
});

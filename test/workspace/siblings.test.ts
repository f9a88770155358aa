import fs from "node:fs";
import { expect, test } from "vitest";
import { project } from "./project.ts";

const manifest = (name, more) => JSON.stringify({ name, exports: { ".": "./dist/index.js" }, ...more });

test("lends a copy of the build that a sibling package imports, and no other", async () => {
  const p = project({
    ".gitignore": "dist\nout\n",
    "package.json": manifest("top"),
    "core/package.json": manifest("core"),
    "app/package.json": manifest("app", { dependencies: { core: "*", top: "*" } }),
    "broken/package.json": "{",
    ...Object.fromEntries(["dist", "core/dist", "core/out", "app/dist"].map((at) => [`${at}/index.js`, "old"])),
  });
  const { author, changed } = await p.workspace("none");
  expect((await author("find . -name index.js; echo new > core/dist/index.js")).output).toBe("./core/dist/index.js\n");
  expect(await changed()).toEqual([]);
  expect(fs.readFileSync(p.at("core/dist/index.js"), "utf8")).toBe("old");
});

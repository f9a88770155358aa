import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { runProcess } from "../../src/os/process.ts";
import { folder } from "../support/folders.ts";
import { edit } from "../support/model.ts";
import { world } from "../support/world.ts";

const npm = (cwd, ...args) => execFileSync("npm", args, { cwd, encoding: "utf8" }).trim();

const SOURCES = {
  "a packed tarball": (dir) => path.join(dir, npm(".", "pack", "--pack-destination", dir).split("\n").at(-1)),
  "a local git URL": () => `git+file://${process.cwd()}`,
};

test.each(Object.keys(SOURCES))("installed from %s, it fixes the example outside the checkout", async (source) => {
  const dir = folder({ "package.json": "{}" });
  npm(dir, "install", SOURCES[source](dir));
  const w = await world({}, { author: [edit("src/cart.js", "line.price;", "line.price * line.quantity;")] });
  fs.cpSync(path.join(dir, "node_modules/pawl/examples/shop"), w.repo, { recursive: true });

  const { code, output } = await runProcess(path.join(dir, "node_modules/.bin/pawl"), ["run"], {
    cwd: w.repo,
    env: w.env,
  });
  expect(code, output).toBe(0);
  expect(w.read("src/cart.js")).toContain("line.price * line.quantity");
});

test("a global install of the bare source says how to do it", async () => {
  const dir = folder();
  for (const name of ["package.json", "scripts"]) fs.cpSync(name, path.join(dir, name), { recursive: true });
  const { code, output } = await runProcess("npm", ["install", "--global", "--prefix", folder(), "."], { cwd: dir });
  expect([code, output]).toEqual([1, expect.stringContaining("npm pack --silent <git URL>")]);
});

import fs from "node:fs";
import path from "node:path";
import { detectSuite } from "../../src/testing/detect.ts";
import { runSuite } from "../../src/testing/run.ts";
import { folder, never, plainSite } from "../support/folders.ts";

/** A site with these files, whose commands can find the runners in Pawl's own node_modules. */
export function siteWith(files, { modules = false } = {}) {
  const site = plainSite(folder(files));
  // Reading extra certificates doubles the start of each Node process.
  delete site.env.NODE_EXTRA_CA_CERTS;
  if (modules) fs.symlinkSync(path.resolve("node_modules"), path.join(site.dir, "node_modules"));
  return site;
}

export async function runIn(site, { command, junit, ...options } = {}) {
  const suite = detectSuite(site, { command, junit, subdir: "" });
  const run = await runSuite(suite, site, { signal: never, ...options });
  const statuses = Object.fromEntries(run.tests.map((test) => [test.id, test.unloaded ? "unloaded" : test.status]));
  return { ...run, suite, statuses, test: (id) => run.tests.find((test) => test.id === id) };
}

/** The site, but time runs out once the file `hanging` appears, however slow the machine is. */
export function untilHanging(site) {
  const wait = "until [ -e hanging ] || ! kill -0 $! 2>/dev/null; do sleep 0.05; done; sleep 0.3";
  return {
    ...site,
    run: async (command, options) => ({
      ...(await site.run(`(${command}) & ${wait}`, options)),
      code: 137,
      timedOut: true,
    }),
  };
}

export const manifest = (scripts, more = {}) => JSON.stringify({ name: "case", scripts, ...more });

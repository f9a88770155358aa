#!/usr/bin/env node
import { fileURLToPath } from "node:url";
import { version } from "../core/package.ts";
import { loadScript } from "./script.ts";

const args = process.argv.slice(2);
if (args.length === 1 && args[0] === "--version") {
  console.log(version());
} else {
  const { main } = loadScript<typeof import("./cli.ts")>(fileURLToPath(new URL("cli.cjs", import.meta.url)));
  const code = await main(args);
  // An idle socket or a loaded model must not keep a finished command alive, but its output must be out first.
  process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
}

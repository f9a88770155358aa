// Runs Pawl on a fresh copy of examples/shop. Arguments go to `pawl run`.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

const copy = mkdtempSync(path.join(tmpdir(), "pawl-shop-"));
cpSync("examples/shop", copy, { recursive: true });
console.error(`Working on a copy in ${copy}`);
const pawl = [path.resolve("dist/pawl.js"), "run", ...process.argv.slice(2)];
process.exitCode = spawnSync(process.execPath, pawl, { cwd: copy, stdio: "inherit" }).status ?? 130;

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { gunzipSync } from "node:zlib";

/** Writes receipts/<name>.json. `command` is how to make it again, with placeholders for local paths. */
export function writeReceipt(name: string, command: string, figures: object): void {
  const receipt = {
    command,
    date: new Date().toISOString().slice(0, 10),
    commit: execFileSync("git", ["rev-parse", "--short", "HEAD"], { encoding: "utf8" }).trim(),
    machine: `${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
    ...figures,
  };
  mkdirSync("receipts", { recursive: true });
  writeFileSync(`receipts/${name}.json`, `${JSON.stringify(receipt, null, 2)}\n`);
  console.log(`Wrote receipts/${name}.json`);
}

/** The rows of a gzipped JSON Lines file. */
export function readRows<Row>(file: string): Row[] {
  const lines = gunzipSync(readFileSync(file)).toString().split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

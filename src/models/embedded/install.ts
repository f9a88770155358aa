// node-llama-cpp is large and most users run a server, so it is installed on first use.
import fs from "node:fs";
import path from "node:path";
import { PawlError } from "../../core/errors.ts";
import { clip, printable } from "../../core/text.ts";
import { userPath } from "../../os/folders.ts";
import { runProcess } from "../../os/process.ts";

const VERSION = "3.21.1";

/** Only this machine's build is installed: with those for every GPU, it is nine times the size. */
const BUILDS: Record<string, string> = {
  "linux-x64": "linux-x64",
  "linux-arm64": "linux-arm64",
  "darwin-arm64": "mac-arm64-metal",
  "darwin-x64": "mac-x64",
};

export function engineFolder(): string {
  return userPath("cache", `node-llama-cpp-${VERSION}`);
}

export function engineEntry(): string {
  return path.join(engineFolder(), "node_modules/node-llama-cpp/dist/index.js");
}

/** Installs into an empty folder. */
export async function installEngine(folder: string, signal: AbortSignal): Promise<void> {
  const build = BUILDS[`${process.platform}-${process.arch}`];
  if (!build) throw new PawlError("The embedded engine has no build for this machine.", "Run Ollama or llama.cpp.");
  const dependencies = { "node-llama-cpp": VERSION, [`@node-llama-cpp/${build}`]: VERSION };
  fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify({ private: true, dependencies }));
  const flags = [
    "--prefix",
    folder,
    "--global=false",
    "--omit=optional",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
  ];
  const { code, output } = await runProcess("npm", ["install", ...flags], { cwd: folder, signal });
  if (code !== 0) {
    const cause = `npm could not install the embedded engine:\n${printable(clip(output.trim(), 600))}\n`;
    throw new PawlError(cause, "Check the network and npm's registry, and try again.");
  }
}

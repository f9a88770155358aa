import { runProcess } from "../os/process.ts";
import { Refusal, type ToolContext } from "./tool.ts";

const MAX_BYTES = 16 * 1024 * 1024;
const TIMEOUT_MS = 30_000;
const COMMON = ["--no-config", "--no-ignore-global", "--no-messages", "--hidden", "--null", "--iglob=!.git"];

/** Runs ripgrep on a path of the site. It follows no link, and skips what git ignores. */
export async function ripgrep(flags: string[], target: string, { site, signal }: ToolContext): Promise<string> {
  const { rgPath } = await import("@vscode/ripgrep");
  const chunks: Buffer[] = [];
  let bytes = 0;
  const { timedOut } = await runProcess(rgPath, [...COMMON, ...flags, "--", `./${target}`], {
    cwd: site.dir,
    signal,
    timeoutMs: TIMEOUT_MS,
    onOutput(chunk, stream) {
      bytes += chunk.length;
      if (stream === "stdout" && bytes <= MAX_BYTES) chunks.push(chunk);
    },
  });
  if (timedOut || bytes > MAX_BYTES) throw new Refusal("too-wide");
  return Buffer.concat(chunks).toString();
}

export function fromRoot(file: string): string {
  return file.replace(/^(\.\/)+/, "");
}

export async function listFiles(folder: string, context: ToolContext): Promise<string[]> {
  const found = await ripgrep(["--files"], folder, context);
  return found.split("\0").filter(Boolean).map(fromRoot).sort();
}

import { explain } from "../core/errors.ts";
import { clip } from "../core/text.ts";
import { runProcess } from "../os/process.ts";
import type { Caller } from "./project.ts";
import type { RunReport } from "./record.ts";

const LIMIT_MS = 30_000;

/** Calls the user's `on_end` command. It cannot change the outcome, and what the run said reaches it only as data. */
export async function callOnEnd(command: string, report: RunReport, root: string, { emit }: Caller): Promise<void> {
  const facts = { PAWL_RUN_ID: report.id, PAWL_RUN_STATUS: report.status, PAWL_RUN_ROOT: root };
  const env = { ...process.env, ...facts, PAWL_RUN_REASON: clip(report.reason, 2000).replaceAll("\0", "") };
  const options = { cwd: root, env, input: JSON.stringify(report), timeoutMs: LIMIT_MS };
  const fault = await runProcess("/bin/sh", ["-c", command], options).then(
    ({ code, output, timedOut }) =>
      timedOut ? "it took over 30 s" : code !== 0 && `exit ${code}. ${clip(output, 400)}`,
    explain,
  );
  if (fault) emit({ type: "warning", text: `Your on_end command failed: ${fault.trim()}` });
}

import type { Site } from "../core/site.ts";
import type { Diagnostic } from "../core/tests.ts";
import type { LintCheck } from "./checks.ts";
import { diagnosticParser } from "./diagnostics.ts";
import { ProjectFiles } from "./project.ts";
import { shortenMessage } from "./results.ts";
import { lineSplitter } from "./runners/reports.ts";
import { missingTool } from "./startup.ts";

/** `ran` is false when the tool is missing or time ran out, and then the one diagnostic says which. */
export async function runCheck(
  check: LintCheck,
  site: Site,
  options: { signal: AbortSignal; timeoutMs?: number },
): Promise<{ ran: boolean; timedOut?: true; diagnostics: Diagnostic[] }> {
  const project = new ProjectFiles(site);
  const diagnostics: Diagnostic[] = [];
  const stream = (): ((chunk: Buffer) => void) => {
    const decoder = new TextDecoder();
    const add = lineSplitter(diagnosticParser(project, check.cwd, diagnostics));
    return (chunk) => add(decoder.decode(chunk, { stream: true }));
  };
  const streams = { stdout: stream(), stderr: stream() };
  const { code, output, timedOut } = await site.run(check.command, {
    ...options,
    cwd: check.cwd,
    env: { NO_COLOR: "1", UV_NO_SYNC: "1", npm_config_update_notifier: "false" },
    onOutput: (chunk, name) => streams[name](chunk),
  });
  for (const end of Object.values(streams)) end(Buffer.from("\n"));

  if (timedOut) return { ran: false, timedOut, diagnostics: [{ message: `\`${check.command}\` ran out of time.` }] };
  // Warnings that the project's own check tolerates are not findings.
  if (code === 0) return { ran: true, diagnostics: [] };
  if (diagnostics.length > 0) return { ran: true, diagnostics };
  const missing = missingTool(output);
  const message = missing ?? (shortenMessage(output, project) || `\`${check.command}\` exited with code ${code}.`);
  return { ran: missing === undefined && code !== 127, diagnostics: [{ message }] };
}

/** The diagnostics in `after` that are not in `before`, ignoring line numbers. */
export function newDiagnostics(before: Diagnostic[], after: Diagnostic[]): Diagnostic[] {
  // Match unmoved ones first, so that of two identical messages the new one is reported.
  const withLine = (diagnostic: Diagnostic): string => `${diagnostic.line}:${fingerprint(diagnostic)}`;
  return without(without(after, before, withLine), without(before, after, withLine), fingerprint);
}

function without(items: Diagnostic[], taken: Diagnostic[], keyOf: (item: Diagnostic) => string): Diagnostic[] {
  const counts = new Map<string, number>();
  for (const key of taken.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return items.filter((item) => {
    const left = counts.get(keyOf(item)) ?? 0;
    counts.set(keyOf(item), left - 1);
    return left <= 0;
  });
}

/** Ignores free-standing numbers, which are lines, counts and timings. */
function fingerprint({ path, message }: Diagnostic): string {
  return `${path}:${message.replace(/\b\d+(\.\d+)?(m?s|µs)?\b/g, "0").replace(/\s+/g, " ")}`;
}

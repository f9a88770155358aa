import { prompt } from "../core/prompts.ts";
import type { Diagnostic } from "../core/tests.ts";
import { clip, listed, plural } from "../core/text.ts";
import { isProse } from "../languages/prose.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { newDiagnostics } from "../testing/diagnostics.ts";
import type { LintCheck } from "../testing/lint.ts";
import type { Gate } from "./gate.ts";

export const lintGate: Gate = checkGate("lint");
export const typesGate: Gate = checkGate("types");

function checkGate(kind: LintCheck["kind"]): Gate {
  return {
    name: kind,
    onError: "reject",
    async judge({ tree, changes }, { runner, config, emit, task }) {
      // Of these checks, only a lint command that the project wrote itself might read prose.
      const isProseOnly = changes.every(({ path }) => isProse(path));
      const isProjectsOwn = ({ command }: LintCheck): boolean => !!config.lint || / run /.test(command);
      const mayReadProse = (check: LintCheck): boolean => kind === "lint" && isProjectsOwn(check);
      const checks = new Set(
        runner.checks.filter((check) => check.kind === kind && (!isProseOnly || mayReadProse(check))),
      );
      const broken: string[] = [];
      for (const check of checks) {
        const after = await runner.check(tree, check);
        if (after.ran && after.diagnostics.length === 0) continue;
        // Only findings need the baseline, so a clean change never pays for it.
        const before = await runner.check(task.start, check);
        // Pawl only guessed at this check, and its tool turns out not to be installed.
        if (config.lint === undefined && [before, after].every(({ ran, timedOut }) => !ran && !timedOut)) {
          emit({ type: "warning", text: `\`${check.command}\` is left out: ${before.diagnostics[0]?.message}` });
          checks.delete(check);
          continue;
        }
        if (!after.ran) broken.push(check.command);
        // If a tool that Pawl only guessed at already finds faults in the tests, the project does not hold them to it.
        const isInTest = ({ path = "" }: Diagnostic): boolean => isTestPath(path);
        const skipsTests = !isProjectsOwn(check) && before.diagnostics.some(isInTest);
        const added = after.ran ? newDiagnostics(before.diagnostics, after.diagnostics) : [];
        const findings = added.filter((finding) => !(skipsTests && isInTest(finding)));
        if (findings.length === 0) continue;
        return {
          result: "fail",
          detail:
            `${check.command}: ${plural(findings.length, "new finding")} ${listed(findings.map(formatPlace).filter(Boolean), 3)}`.trim(),
          feedback: prompt("gates#lint", { command: check.command, findings: describeDiagnostics(findings) }),
          faults: findings.length,
          diagnostics: findings.map(({ path, line, message }) => ({ path, line, text: message })),
        };
      }
      if (broken.length > 0) {
        const detail = `could not run ${listed(broken)}; set \`lint\` in pawl.toml`;
        return { result: "unknown", effect: "hold", detail };
      }
      if (checks.size === 0) return undefined;
      return { result: "pass", detail: `nothing new from ${listed([...checks].map((check) => check.command))}` };
    },
  };
}

/** The first few findings, as a model reads them. */
export function describeDiagnostics(diagnostics: readonly Diagnostic[]): string {
  const shown = diagnostics.slice(0, 10);
  return shown.map((finding) => `- ${formatPlace(finding)} ${clip(finding.message, 600)}`).join("\n");
}

function formatPlace({ path, line }: Diagnostic): string {
  return path ? [path, line].filter(Boolean).join(":") : "";
}

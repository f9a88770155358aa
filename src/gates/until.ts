import path from "node:path";
import { prompt } from "../core/prompts.ts";
import { listed, plural } from "../core/text.ts";
import { simpleCommands } from "../testing/scripts.ts";
import type { Gate } from "./gate.ts";
import { describeDiagnostics } from "./lint.ts";
import { type ChangedFile, changesTests } from "./starting-tests/changed-files.ts";

const SUPPRESSION =
  /@ts-(ignore|nocheck|expect-error)|(eslint|biome|oxlint)-(disable|ignore)|\bnoqa\b|(type|pyright|mypy): ?ignore|nolint|pylint: ?disable|#!?\[allow\(|@SuppressWarnings/g;
const CHECKER_SETTINGS =
  /(^|\/)(\.?(eslint|ruff|mypy|pyright|pylint|flake8|biome|golangci|clippy|prettier)[\w.-]*|[tj]sconfig[\w.-]*\.json|pyproject\.toml|setup\.cfg)$/;
const INTERPRETER = /^(node|python[\d.]*|(ba|z)?sh|ruby|perl|tsx|deno|bun)$/;

/** The command that the task is to make pass. It is proof if it failed at the start, and was not itself weakened. */
export const untilGate: Gate = {
  name: "until",
  onError: "reject",
  perTask: true,
  async judge({ tree }, { task: { until }, runner }, shared) {
    if (!until) return undefined;
    const { failures, isRequired, ...check } = until;
    const { diagnostics } = await runner.check(tree, check);
    const command = `\`${check.command}\``;
    if (diagnostics.length > 0) {
      return {
        result: "fail",
        effect: isRequired ? "reject" : "advise",
        detail: `${command} still fails, with ${plural(diagnostics.length, "finding")}`,
        feedback: prompt("gates#until", { command: check.command, findings: describeDiagnostics(diagnostics) }),
        askOnce: !isRequired,
        faults: diagnostics.length,
        tests: isRequired && diagnostics.length < failures.length ? "improved" : undefined,
      };
    }
    if (failures.length === 0) return { result: "pass", detail: `${command} passes, as it did at the start` };

    const { changedFiles } = await shared.compareTests();
    const files = listed(
      changedFiles.filter((changed) => mayWeaken(changed, check.command)).map((changed) => changed.path),
    );
    if (!files) {
      const detail = `${command} failed at the start and now passes`;
      return { result: "pass", detail, proof: { kind: "check", by: [check.command] } };
    }
    return {
      result: "fail",
      effect: "hold",
      detail: `${command} passes, but ${files} may only silence it; if that is meant, take the change with \`pawl accept\``,
      feedback: prompt("gates#until-silenced", { files }),
      askOnce: true,
    };
  },
};

/** Whether the file is a script that the command runs, sets a checker up, or gains a comment that turns one off. */
function mayWeaken(changed: ChangedFile, command: string): boolean {
  const { path: file, role, before = "", after = "" } = changed;
  const scripts = simpleCommands(command).map(([program = "", ...rest]) =>
    INTERPRETER.test(path.basename(program)) ? rest.find((word) => !word.startsWith("-")) : program,
  );
  const isScript = scripts.some((script) => script && `/${file}`.endsWith(`/${path.normalize(script)}`));
  const countSuppressions = (text: string): number => text.match(SUPPRESSION)?.length ?? 0;
  const addsSuppression = countSuppressions(after) > countSuppressions(before);
  return isScript || CHECKER_SETTINGS.test(file) || addsSuppression || (role === "settings" && changesTests(changed));
}

// Whether the change's dependencies can be installed, and whether it builds.
import { prompt } from "../core/prompts.ts";
import { clip, listed } from "../core/text.ts";
import type { Verdict } from "../core/verdicts.ts";
import type { Installation, InstallProblem } from "../workspace/install.ts";
import type { Gate } from "./gate.ts";

const NAME_THE_BUILD = "Give the build command as `setup` in pawl.toml";

export const setupGate: Gate = {
  name: "setup",
  onError: "reject",
  async judge({ tree }, { runner }) {
    const { installation, failure, unbuilt } = await runner.setUp(tree);
    if (installation?.problem) return notInstalled(installation, installation.problem);
    if (failure) {
      const { step, output, failedBefore } = failure;
      const feedback = prompt("workspace#build-failed", { command: step.command, output: clip(output, 4000) });
      const detail = `\`${step.command}\` fails${failedBefore ? `, as it did before. ${NAME_THE_BUILD}` : ""}`;
      return { result: "fail", detail, feedback, ...(failedBefore && { effect: "hold", askOnce: true }) };
    }
    if (unbuilt.length > 0) {
      const detail = `the tests use a binary that was built before ${listed(unbuilt)} changed. ${NAME_THE_BUILD}`;
      return { result: "unknown", effect: "hold", isFinal: true, detail };
    }
    if (!installation) return undefined;
    const detail = `installed ${listed(installation.packages) || "the dependencies"} in the workspace only`;
    const nextStep = `To install what it needs, run \`${installation.commands.join("; ")}\`.`;
    return { result: "pass", detail, nextStep };
  },
};

function notInstalled({ commands }: Installation, { kind, text }: InstallProblem): Verdict {
  if (kind === "failed") {
    const feedback = prompt("workspace#install-failed", { output: text });
    const detail = "the changed dependencies could not be installed";
    return { result: "fail", detail, feedback, findings: [{ text }] };
  }
  const why =
    kind === "unnamed"
      ? "the task does not name it as a registry package. Name it, or set sandbox.install in your own config"
      : `this sandbox has no private layer to install into. Apply the change and run \`${commands.join("; ")}\``;
  return {
    result: "unknown",
    effect: "hold",
    isFinal: true,
    askOnce: true,
    detail: `the change is untested, because ${text} was not installed: ${why}`,
    feedback: prompt("workspace#not-installed", { packages: text }),
  };
}

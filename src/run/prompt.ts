import path from "node:path";
import type { ConversationOptions } from "../agent/conversation.ts";
import { startingMode } from "../agent/mode.ts";
import type { Lane } from "../config/lanes.ts";
import { selectContext } from "../context/select.ts";
import type { Model } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import type { Task } from "../core/task.ts";
import type { TestResult } from "../core/tests.ts";
import { CHARS_PER_TOKEN, estimateTokens, paragraphs } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { describeDiagnostics } from "../gates/lint.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { describeFailures } from "../testing/results.ts";
import type { TestRunner } from "../testing/test-runner.ts";
import type { RunContext } from "./record.ts";
import { describeSurroundings, rulesReader } from "./surroundings.ts";

/** The first message of an attempt. */
export interface InitialPrompt {
  text: string;
  /** The project's rules and the task, which any request for this work must hold. */
  essentials: string;
  /** Which files the text shows, and how its answer is to be read. */
  options: Partial<
    Pick<ConversationOptions, "focus" | "system" | "codeOnly" | "keepDocumentation" | "pinned" | "rulesFor">
  >;
}

interface PromptOptions {
  lane: Lane;
  tree: TreeId;
  runner: TestRunner;
  notes: string[];
  /** What the gates said of `tree`, when that is an earlier attempt. */
  feedback?: string;
  isFirst: boolean;
}

/** Shares of the model's window. The rest is for the work. */
const SHARE = { rules: 0.1, code: 0.3, task: 0.5 };
const MAX_CODE_TOKENS = 12_000;

export async function initialPrompt(
  run: RunContext,
  { text: task, kind, start, targets, steps, scope, design, until, changesTests }: Task,
  { lane, tree, runner, notes, feedback, isFirst }: PromptOptions,
): Promise<InitialPrompt> {
  const model = run.model(lane);
  const facts = await model.facts(run.signal);
  const { window } = facts;
  if (estimateTokens(task) > window * SHARE.task) {
    throw new PawlError(
      `The task fills over half of the model's window of ${window} tokens.`,
      "Shorten it, or raise the lane's `window`.",
    );
  }
  const [code, rulesFor] = await Promise.all([
    relevantCode(run, model, { tree, task: paragraphs(task, ...steps), failures: targets }),
    rulesReader(run, start, window * SHARE.rules * CHARS_PER_TOKEN),
  ]);
  const asText = startingMode(facts, lane.edits) === "text";
  const isQuoted = targets.length > 0 && targets.every(({ message = "" }) => /\b(assert|expect)/i.test(message));
  // A model without tools echoes what it reads. So where the failures quote their assertions, it is first shown no
  // tests, and asked for bare code.
  const isLean = isFirst && asText && isQuoted;
  const needless = code.files.filter(
    (file) => isLean && !file.whole && targets.some((test) => test.file === file.path) && isTestPath(file.path),
  );
  const focus = code.files.map((file) => file.path);
  const ruleText = await rulesFor([run.repository.subdir, ...focus]);
  const taskText = task ? prompt("author#task", { task }) : prompt("author#fix-tests");
  const text = paragraphs(
    !asText && (await describeSurroundings(run, tree, runner, window)),
    ruleText,
    ...notes,
    design?.prompt,
    needless.reduce((shown, file) => shown.replace(file.text, ""), code.text).trim(),
    !feedback && targets.length > 0 && prompt("author#targets", { failures: describeFailures(targets) }),
    taskText,
    !feedback &&
      until?.failures[0] &&
      prompt("gates#until", { command: until.command, findings: describeDiagnostics(until.failures) }),
    // Where a target or a check will be the proof, the author has been shown it above.
    (kind !== "change" || (targets.length === 0 && !until)) && prompt(`gates#done-${kind}`),
    changesTests && prompt("gates#may-change-tests"),
    steps.length > 0 && prompt("author#plan", { plan: steps.map((step) => `- ${step}`).join("\n") }),
    scope.length > 0 && prompt("author#scope", { scope: scope.join(", ") }),
    feedback && prompt("author#so-far", { feedback }),
    isLean && prompt("author#code-only"),
  );
  return {
    text,
    essentials: paragraphs(ruleText, task && taskText),
    options: { focus, keepDocumentation: isLean, pinned: [ruleText, taskText], rulesFor },
  };
}

/** The code that `model` should see first. */
export async function relevantCode(
  { store, signal }: RunContext,
  model: Model,
  about: { tree: TreeId; task: string; failures: TestResult[] },
): ReturnType<typeof selectContext> {
  const { window } = await model.facts(signal);
  const tokens = Math.min(MAX_CODE_TOKENS, Math.floor(window * SHARE.code));
  return selectContext({ ...about, trees: store, tokens, cacheDir: path.join(store.cacheDir, "index"), signal });
}

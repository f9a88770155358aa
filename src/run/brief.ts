import path from "node:path";
import { startingMode } from "../agent/mode.ts";
import type { ConversationOptions } from "../agent/options.ts";
import type { Model } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import { CHARS_PER_TOKEN, clip, decodeText, estimateTokens, paragraphs } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { describeFailures } from "../testing/describe.ts";
import type { Assignment } from "./assignment.ts";
import { relevantCode } from "./code.ts";
import type { RunContext } from "./record.ts";

/** The first message of a conversation. */
export interface Brief {
  text: string;
  /** The files that it shows, likeliest first. */
  focus: string[];
  /** The project's rules and the task, which any request for this work must hold. */
  demands: string;
  /** How its answer is to be asked for and read, where that is unusual. */
  manner?: Partial<Pick<ConversationOptions, "system" | "codeOnly" | "keepDocumentation">>;
}

/** Shares of the model's window. The rest is for the work. */
const SHARE = { rules: 0.1, task: 0.5 };

/**
 * `feedback` is what the gates said of `tree`, when that is an earlier attempt. A model without tools echoes what it
 * reads. So where the failures quote their assertions, its `opening` brief leaves out the tests and asks for bare code.
 */
export async function writeBrief(
  run: RunContext,
  model: Model,
  { terms, steps, notes, author }: Assignment,
  tree: TreeId,
  { feedback, opening }: { feedback?: string; opening: boolean },
): Promise<Brief> {
  const { task, targets, config } = terms;
  const facts = await model.facts(run.signal);
  const { window } = facts;
  if (estimateTokens(task) > window * SHARE.task) {
    throw new PawlError(
      `The task fills over half of the model's window of ${window} tokens.`,
      "Shorten it, or raise the lane's `window`.",
    );
  }
  const [code, rules] = await Promise.all([
    relevantCode(run, model, { tree, task: paragraphs(task, ...steps), failures: targets }),
    houseRules(run, terms.start),
  ]);
  const asText = startingMode(facts, author.lane.edits) === "text";
  const isQuoted = targets.length > 0 && targets.every(({ message = "" }) => /\b(assert|expect)/i.test(message));
  const isLean = opening && asText && isQuoted;
  const needless = code.files.filter(
    (file) => isLean && !file.whole && targets.some((test) => test.file === file.path) && isTestPath(file.path),
  );
  const ruleText = rules && prompt("author#rules", { rules: clip(rules, window * SHARE.rules * CHARS_PER_TOKEN) });
  const taskText = task ? prompt("author#task", { task }) : prompt("author#fix-tests");
  const text = paragraphs(
    ruleText,
    ...notes,
    needless.reduce((shown, file) => shown.replace(file.text, ""), code.text).trim(),
    !feedback && targets.length > 0 && prompt("author#targets", { failures: describeFailures(targets) }),
    taskText,
    steps.length > 0 && prompt("author#plan", { plan: steps.map((step) => `- ${step}`).join("\n") }),
    config.scope.length > 0 && prompt("author#scope", { scope: config.scope.join(", ") }),
    feedback && prompt("author#so-far", { feedback }),
    isLean && prompt("author#code-only"),
  );
  return {
    text,
    focus: code.files.map((file) => file.path),
    demands: paragraphs(ruleText, task && taskText),
    manner: { keepDocumentation: isLean },
  };
}

/** Each AGENTS.md from the root down to where the user stands. */
async function houseRules({ store, repository }: RunContext, tree: TreeId): Promise<string> {
  const applies = (folder: string): boolean => folder === "." || `${repository.subdir}/`.startsWith(`${folder}/`);
  const files = (await store.entries(tree)).filter(
    (entry) => /(^|\/)agents\.md$/i.test(entry.path) && applies(path.dirname(entry.path)),
  );
  const texts = files.map(async (file) => {
    const bytes = await store.read(tree, file.path);
    const linked =
      file.mode === "120000" ? await store.read(tree, path.join(path.dirname(file.path), String(bytes))) : bytes;
    return decodeText(linked).trim();
  });
  return paragraphs(...(await Promise.all(texts)));
}

// One attempt: a conversation in which the author edits, the gates judge, and their feedback starts the next round.
import type { Lane } from "../config/lanes.ts";
import { prompt } from "../core/prompts.ts";
import type { Task } from "../core/task.ts";
import { clip, paragraphs, plural, redacted } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { Candidate, GateContext } from "../gates/context.ts";
import type { Evaluation } from "../gates/evaluate.ts";
import { startConversation } from "./converse.ts";
import type { Draft } from "./job.ts";
import { withLiveDiff } from "./log/mailbox.ts";
import { dropNeedlessHunks } from "./minimize.ts";
import type { InitialPrompt } from "./prompt.ts";
import type { Ratchet } from "./ratchet.ts";
import type { RunContext } from "./record.ts";
import type { ResolvedRole } from "./roles/resolve.ts";
import { dropApprovals } from "./spec.ts";
import type { RunWorkspace } from "./workspaces.ts";

export type AttemptResult =
  /** The change is verified, or the remaining objections are not ones that an edit can fix. */
  | { kind: "finished" }
  /** This conversation is going nowhere, but a new one might. */
  | { kind: "stuck"; why: string }
  | { kind: "out-of-rounds"; why: string }
  /** The author says that it cannot do the task, or has a question. */
  | { kind: "blocked"; why: string; summary: string }
  /** A budget, the user or a fault ends the whole run. */
  | { kind: "error"; error: unknown };

/** A series of attempts in one workspace, one after another, under one budget of rounds. */
export interface Series {
  /** Counted from 0, among the series of one search. */
  index: number;
  author: ResolvedRole;
  workspace: RunWorkspace;
  ratchet: Ratchet;
  /** More for each first request to hold, such as what is remembered of this repository. */
  notes: string[];
  draft?: Draft;
  rounds: number;
  /** Every tree that the author has handed in. */
  seen: Set<TreeId>;
}

export interface AttemptOptions {
  lane: Lane;
  from: TreeId;
  initial: InitialPrompt;
  /** 0 asks for the model's likeliest answer in the first series; every other sample explores. */
  sample: number;
  /** Asked when the first round fixes no test, with the reply if it was plain text. True ends the attempt. */
  shouldAbandon?(reply: string | undefined): Promise<boolean>;
}

export async function runAttempt(
  run: RunContext,
  task: Task,
  series: Series,
  { lane, from, initial, sample, shouldAbandon }: AttemptOptions,
): Promise<AttemptResult> {
  const { workspace, ratchet, seen } = series;
  const serial = sample * run.config.attempts + series.index;
  const author = startConversation(run, workspace, {
    ...series.author,
    ...initial.options,
    lane,
    scope: task.scope,
    // The first attempt uses the model's own sampling. Later ones must differ from it.
    sampling: serial === 0 ? undefined : { temperature: 0.8, seed: serial + 1 },
    inbox: run.listen(),
  });
  const asked = new Set<string>();
  let [tree, message] = [from, initial.text];
  const capture = async (): Promise<TreeId> => {
    const tree = await dropApprovals(run, task.start, await workspace.capture());
    if (tree !== task.start) run.emit({ type: "tree", role: "attempt", tree });
    return tree;
  };

  for (let isFirst = true; ; isFirst = false) {
    // Code.
    const bestBefore = ratchet.restartFrom;
    await workspace.runner.checkoutForAuthor(tree);
    ratchet.rounds += 1;
    run.emit({ type: "phase", phase: "code", round: ++series.rounds });
    const reply = author
      .send(message, { stopOnEdit: !task.text, stopOnFailure: isFirst && initial.options.codeOnly })
      .catch((error: unknown) => ({ kind: "error" as const, error }));
    const ending = await withLiveDiff(run.dir, capture, reply);
    tree = await capture();
    const isChange = tree !== task.start;
    if (ending.kind === "error" || ending.kind === "blocked") {
      if (isChange) ratchet.unjudged = tree;
      if (ending.kind === "error") return ending;
      return { ...ending, why: `The author gave up: ${clip(redacted(ending.summary), 600)}` };
    }

    // Gates.
    if (isChange) run.emit({ type: "phase", phase: "gates", round: series.rounds });
    const summary = "summary" in ending ? ending.summary : "";
    ratchet.lastSummary = summary;
    const withoutTools = author.lastText?.() !== undefined;
    const work = { tree, summary, sources: author.sources, authors: author.models, withoutTools };
    const context = { ...run, task, runner: workspace.runner };
    const evaluation = isChange ? await evaluateSmallest(ratchet, work, context) : undefined;
    if (evaluation?.status === "verified") return { kind: "finished" };
    run.signal.throwIfAborted();

    // Feedback.
    message = evaluation ? feedbackFor(evaluation, asked) : prompt("author#no-change");
    if (!message) return { kind: "finished" };
    const { rounds } = run.budget.limits;
    if (series.rounds >= rounds)
      return { kind: "out-of-rounds", why: `The budget of ${plural(rounds, "round")} is spent (--max-rounds).` };

    const isRepeat = seen.has(tree);
    seen.add(tree);
    const testsFail = evaluation ? evaluation.objections.some(({ tests }) => tests) : task.targets.length > 0;
    const fixedNothing = testsFail && ratchet.restartFrom === bestBefore;
    if (isFirst && fixedNothing && (await shouldAbandon?.(author.lastText?.())))
      return { kind: "stuck", why: "the reply fixed no test" };
    if (ending.kind === "stuck") return ending;
    if (isRepeat)
      return { kind: "stuck", why: `the author ${isChange ? "handed in the same change again" : "changed nothing"}` };
  }
}

/** With no task, the change is first judged without its needless hunks. */
async function evaluateSmallest(
  ratchet: Ratchet,
  work: Omit<Candidate, "changes">,
  context: GateContext,
): Promise<Evaluation> {
  const tree = context.task.text ? work.tree : await dropNeedlessHunks(work.tree, context);
  const smaller = tree === work.tree ? undefined : await ratchet.evaluate({ ...work, tree }, context);
  if (smaller?.status !== "verified") return ratchet.evaluate(work, context);
  context.emit({ type: "note", text: "Edits that the failing tests did not need were left out." });
  return smaller;
}

/** What the gates have to tell the author. `asked` collects the gates that speak only once. */
export function feedbackFor({ verdicts }: Evaluation, asked: Set<string> = new Set()): string {
  const due = verdicts.filter(({ name, feedback, result }) => result !== "pass" && feedback && !asked.has(name));
  for (const { name, askOnce } of due) if (askOnce) asked.add(name);
  return paragraphs(...due.map(({ feedback }) => feedback));
}

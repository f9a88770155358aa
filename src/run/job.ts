import type { ModelIdentity } from "../core/chat.ts";
import type { Values } from "../core/prompts.ts";
import type { TaskKind } from "../core/task.ts";
import type { TreeId } from "../core/trees.ts";
import type { Proof } from "../core/verdicts.ts";

/** What a caller asks the loop to do. Planning turns it into a `Task`. */
export interface Job {
  /** Empty for "fix the failing tests", or for "build the design" if there is a `spec`. */
  task: string;
  /** More for the author to know, such as earlier work. No gate takes it for part of the task. */
  background?: string;
  start: TreeId;
  plan: "auto" | "always" | "never";
  /** Chosen by the planner when unset. */
  kind?: TaskKind;
  /** A shell command that must pass. */
  until?: string;
  /** Patterns of the tests that must pass. */
  target: string[];
  /** Failing tests that neither `target` nor the task names are left alone, as they are other jobs'. */
  onlyNamedTargets?: boolean;
  editTests: string[];
  /** A narrower scope than the config's, as globs from the root. */
  narrowedScope?: string[];
  requireIndependentReview: boolean;
  /** Earlier work on this task, which is judged first and repaired if need be. */
  draft?: Draft;
  /** The role that writes, or else the name of a pipeline. The author when both are unset. */
  role?: string;
  pipeline?: string;
  /** Values for the roles' placeholders. */
  vars?: Values;
  /** The path of a design, absolute or as the user typed it. The job is refused unless it is approved. */
  spec?: string;
}

export interface Draft {
  tree: TreeId;
  authors: ModelIdentity[];
  /** Its author's closing words. */
  summary?: string;
  /** What the author is to do to it. The gates then judge the result, and not the draft as it is. */
  message?: string;
  /** Set when it is made of parts that were each verified or accepted. It is then only checked as a whole. */
  proof?: Proof;
}

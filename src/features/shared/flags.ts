// Flags that several commands share, and the settings that they stand for.
import * as z from "zod";
import type { Settings } from "../../config/layers.ts";
import { PawlError } from "../../core/errors.ts";
import type { Caller, Project } from "../../run/project.ts";

const count = z.int().positive().optional();
const amount = z.number().positive().optional();

export const laneFlags = z.object({
  model: z.string().optional().describe("the author's model, or embedded[:name-or-path]"),
  baseUrl: z.string().optional().describe("the author's server"),
  reviewModel: z.string().optional().describe("the reviewer's model"),
  reviewBaseUrl: z.string().optional().describe("the reviewer's server"),
  yes: z.boolean().default(false).describe("download the embedded engine or a model without asking"),
});

export const budgetFlags = z.object({
  maxRounds: count.describe("times that the gates may judge an attempt"),
  maxTurns: count.describe("model requests"),
  maxSeconds: amount.describe("the deadline, tests and requests included"),
  maxTokens: count.describe("tokens in and out, on all lanes"),
  maxCost: amount.describe("US dollars, where a price is known"),
});

export const sandboxFlag = z.object({
  sandbox: z.boolean().default(true).describe("run commands and tests with no sandbox"),
});

export const workFlags = z.object({
  test: z.string().optional().describe("the test command, if the detected one is wrong"),
  scope: z.array(z.string()).optional().describe("a folder or glob to which the change must keep"),
  attempts: count.describe("tries with different sampling, chosen by the gates"),
  ...sandboxFlag.shape,
});

export const varFlag = z.object({
  var: z.array(z.string()).default([]).describe("name=value, for a {{name}} in a role"),
});

export const roleFlags = z.object({
  role: z.string().optional().describe("the role that writes, in place of the author"),
  pipeline: z.string().optional().describe("a named list of roles and gates, such as careful"),
  ...varFlag.shape,
});

export const jobsFlag = z.object({ jobs: z.int().positive().max(64).optional().describe("tasks at once") });

export const commitFlags = z.object({
  commit: z.boolean().default(false).describe("commit the change once it is applied"),
  branch: z.string().min(1).optional().describe("commit to this new branch, and leave your files alone"),
  pr: z.boolean().default(false).describe("commit to a branch, push it, and open a draft pull request with gh"),
});

export const deliveryFlags = z.object({
  apply: z.boolean().default(true).describe("keep a verified change for `pawl apply`"),
  ...commitFlags.shape,
  requireIndependentReview: z.boolean().default(false).describe("refuse unless the reviewer is of another family"),
});

export type Flags = Partial<
  z.output<typeof laneFlags> & z.output<typeof budgetFlags> & z.output<typeof workFlags> & z.output<typeof jobsFlag>
>;

export function settingsFromFlags(flags: Flags): Settings {
  return {
    test: flags.test,
    scope: flags.scope,
    attempts: flags.attempts,
    jobs: flags.jobs,
    sandbox: { backend: flags.sandbox === false ? "none" : undefined },
    budgets: {
      rounds: flags.maxRounds,
      turns: flags.maxTurns,
      seconds: flags.maxSeconds,
      tokens: flags.maxTokens,
      cost: flags.maxCost,
    },
    lanes: {
      author: { model: flags.model, base_url: flags.baseUrl },
      reviewer: { model: flags.reviewModel, base_url: flags.reviewBaseUrl },
    },
  };
}

export function parseVars(pairs: readonly string[]): Record<string, string> {
  const entries = pairs.map((pair) => {
    const [, name, value] = /^\s*([\w-]+)\s*=(.*)$/s.exec(pair) ?? [];
    if (!name) throw new PawlError(`--var ${pair} is not a name and a value.`, "Write it as name=value.");
    return [name, value];
  });
  return Object.fromEntries(entries);
}

export function checkDelivery({ apply, commit, branch, pr }: z.output<typeof deliveryFlags>): void {
  const flag = (commit && "--commit") || (branch && "--branch") || (pr && "--pr");
  if (flag && !apply) throw new PawlError(`${flag} and --no-apply contradict each other.`, "Give one of them.");
}

/** The caller's project as the flags set it up, with a model behind every lane. */
export async function projectFor(flags: Flags, caller: Caller): Promise<Project> {
  const { openProject, withModels } = await import("../../run/project.ts");
  return withModels(await openProject(caller, settingsFromFlags(flags)), caller, flags.yes);
}

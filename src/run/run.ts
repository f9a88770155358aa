// `pawl run`, from the user's files to the applied change.
import { prompt } from "../core/prompts.ts";
import type { TreeId } from "../core/trees.ts";
import { chooseSandbox } from "../os/sandbox.ts";
import { takeBaseline } from "./baseline.ts";
import { warmUp } from "./converse.ts";
import { type Delivery, deliver } from "./deliver.ts";
import type { Job } from "./job.ts";
import type { RunOutcome } from "./log/receipt.ts";
import { learn, recall } from "./memory.ts";
import { gatesFor, resolvePipeline, runPipeline } from "./pipeline.ts";
import { planTask } from "./plan.ts";
import type { Caller, Project } from "./project.ts";
import { type RunContext, type RunReport, recordRun } from "./record.ts";
import { describeResult } from "./result.ts";
import { search } from "./search.ts";
import { requireApprovedSpec } from "./spec.ts";
import { withWorkspaces } from "./workspaces.ts";

export type RunRequest = Omit<Job, "start"> & Delivery;

export function runTask(project: Project, caller: Caller, request: RunRequest): Promise<RunReport> {
  const task = request.task || (request.spec ? `Build ${request.spec}` : "");
  return recordRun(project, caller, { kind: "run", task }, async (run) => {
    const start = await snapshot(run);
    const outcome = await solve(run, { ...request, start });
    return deliver(run, outcome, { ...request, task });
  });
}

/** The user's files, uncommitted work included, as a tree in the private store. */
export function snapshot({ config, store, emit }: RunContext): Promise<TreeId> {
  emit({ type: "phase", phase: "snapshot" });
  // Starts the sandbox's probe early. If it fails, opening the first workspace says so.
  void chooseSandbox(config.sandbox.backend);
  return store.snapshot();
}

/** From a starting tree to the best tree that could be found. It changes none of the user's files. */
export async function solve(run: RunContext, job: Job): Promise<RunOutcome> {
  run.emit({ type: "tree", role: "start", tree: job.start });
  const design = job.spec === undefined ? undefined : requireApprovedSpec(run, job.spec);
  const pipeline = await resolvePipeline(run, job);
  const { author } = pipeline;

  return withWorkspaces(run, job.start, async (workspaces) => {
    const workspace = await workspaces.first();
    // The model loads while the tests run.
    void warmUp(run, workspace, author);
    const baseline = await takeBaseline(run, workspace.runner, {
      ...job,
      task: job.task || job.spec || job.until || "",
    });

    const task = await planTask(run, job, { baseline, pipeline, workspace, design });
    if (!task)
      return {
        status: "unchanged",
        reason: `${job.until ? "The --until command passes" : "No test is failing"}, and no task was given.`,
      };

    const { notes, ids: memory } = await recall(run, task, author.lane);
    const { commands } = workspace.setup;
    const builds = commands.length > 0 ? prompt("workspace#builds", { commands: commands.join(" && ") }) : [];
    const options = { author, workspaces, notes: notes.concat(job.background ?? [], builds), draft: job.draft };
    const result =
      pipeline.writers.length > 1
        ? await runPipeline(run, task, pipeline, options)
        : await search(run, task, { ...options, gates: gatesFor(pipeline, task) });

    await learn(run, task, result.ratchet);
    const spec = design && { file: design.file, sha256: design.sha256 };
    return { ...(await describeResult(run, task, result, workspace)), memory, spec };
  });
}

import type { TreeId } from "../../core/trees.ts";
import type { Terms } from "../../gates/gate.ts";
import type { Outcome } from "../../runs/receipt.ts";
import { warm } from "../converse.ts";
import { learn, recall } from "../memory/lessons.ts";
import type { Run } from "../record.ts";
import { castAuthor } from "../roles/cast.ts";
import { makeAttempts } from "./attempts.ts";
import { takeBaseline } from "./baseline.ts";
import { requireIndependence } from "./independence.ts";
import { conclude } from "./outcome.ts";
import { makePlan } from "./plan.ts";
import { type Draft, Ratchet } from "./ratchet.ts";
import { Stations } from "./stations.ts";
import { namedTargets, openFailures } from "./targets.ts";

export interface Job {
  /** Empty for "fix the tests". */
  task: string;
  start: TreeId;
  plan: "auto" | "always" | "never";
  /** Patterns of the tests that must pass. */
  target: string[];
  editTests: string[];
  requireIndependentReview: boolean;
  /** Earlier work on this task, which is judged first and repaired if need be. */
  draft?: Draft;
}

/** The loop, from a starting tree to the best tree that could be had. It touches nothing of the user's. */
export async function solve(run: Run, job: Job): Promise<Outcome> {
  const { task, start, editTests } = job;
  run.emit({ type: "tree", role: "start", tree: start });
  if (job.requireIndependentReview) await requireIndependence(run);

  const stations = new Stations(run, start);
  try {
    const station = await stations.open();
    const author = await castAuthor(run);
    void warm(run, station.workspace, author);

    const baseline = await takeBaseline(run, station.rig, job);
    const failures = openFailures(baseline, run.config);
    const named = namedTargets(baseline, job);
    if (!task && (named ?? failures).length === 0)
      return { status: "unchanged", reason: "No test is failing, and no task was given." };

    const wantsPlan = job.plan === "always" || (job.plan === "auto" && task !== "" && !named);
    const plan = wantsPlan ? await makePlan(run, job, named ?? failures) : undefined;
    const targets = named ?? plan?.targets ?? failures;

    const { config, store: trees, model, signal, emit } = run;
    const terms: Terms = {
      task,
      start,
      editTests,
      baseline,
      targets,
      config,
      trees,
      model,
      signal,
      emit,
      rig: station.rig,
    };
    const ratchet = new Ratchet(terms);
    const memory = await recall(run, terms);
    if (job.draft) await ratchet.adopt(job.draft);
    const assignment = { terms, author, steps: plan?.steps ?? [], notes: memory.notes, ratchet };
    const stop = await makeAttempts(run, assignment, station, stations);
    await learn(run, terms, ratchet);
    return { ...(await conclude(terms, ratchet, stop)), sandbox: station.sandbox, memory: memory.ids };
  } finally {
    await stations.close();
  }
}

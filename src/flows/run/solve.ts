import type { TreeId } from "../../core/trees.ts";
import type { Terms } from "../../gates/gate.ts";
import type { Outcome } from "../../runs/receipt.ts";
import type { Run } from "../record.ts";
import { makeAttempts } from "./attempts.ts";
import { warmAuthor } from "./author.ts";
import { takeBaseline } from "./baseline.ts";
import { requireIndependence } from "./independence.ts";
import { conclude } from "./outcome.ts";
import { makePlan } from "./plan.ts";
import { Ratchet } from "./ratchet.ts";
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
}

/** The loop, from a starting tree to the best tree that could be had. It touches nothing of the user's. */
export async function solve(run: Run, job: Job): Promise<Outcome> {
  const { task, start, editTests } = job;
  run.emit({ type: "tree", role: "start", tree: start });
  if (job.requireIndependentReview) await requireIndependence(run);

  const stations = new Stations(run, start);
  try {
    const station = await stations.open();
    void warmAuthor(run, station);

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
    const ending = await makeAttempts(run, { terms, steps: plan?.steps ?? [], ratchet }, station, stations);
    return { ...(await conclude(terms, ratchet, ending)), sandbox: station.sandbox };
  } finally {
    await stations.close();
  }
}

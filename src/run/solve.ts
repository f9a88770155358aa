import type { Values } from "../core/prompts.ts";
import type { TreeId } from "../core/trees.ts";
import type { Terms } from "../gates/gate.ts";
import { takeBaseline } from "./baseline.ts";
import { warm } from "./converse.ts";
import type { RunOutcome } from "./log/receipt.ts";
import { learn, recall } from "./memory/lessons.ts";
import { conclude } from "./outcome.ts";
import { makePlan } from "./plan.ts";
import type { Draft } from "./ratchet.ts";
import type { RunContext } from "./record.ts";
import { castCrew } from "./roles/crew.ts";
import { takeTurns } from "./roles/turns.ts";
import { designNote, withDesign } from "./spec/brief.ts";
import type { Design } from "./spec/design.ts";
import { findTargets } from "./targets.ts";
import { withStations } from "./workspaces.ts";

export interface Job {
  /** Empty for "fix the tests", or for "build the design" if there is a `spec`. */
  task: string;
  start: TreeId;
  plan: "auto" | "always" | "never";
  /** Patterns of the tests that must pass. */
  target: string[];
  editTests: string[];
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

export interface Solution extends RunOutcome {
  spec?: Omit<Design, "text">;
  /** The author ran out of ideas or of rounds, so a smaller task might fare better. */
  stuck?: true;
}

/** Steps 2 to 7 of the loop: from a starting tree to the best tree that could be had. It touches nothing of the user's. */
export async function solve(run: RunContext, given: Job): Promise<Solution> {
  const { config, store: trees, model, signal, emit } = run;
  emit({ type: "tree", role: "start", tree: given.start });
  const { job, spec } = withDesign(run, given);
  const { task, start, editTests, draft } = job;
  const crew = await castCrew(run, job);
  const design = spec && (await designNote(spec, model(crew.lead.lane), signal));

  const solution = await withStations(run, start, async (stations): Promise<Solution> => {
    const station = await stations.open();
    const { runner, workspace, sandbox } = station;
    void warm(run, workspace, crew.lead);

    // 2. Baseline.
    const baseline = await takeBaseline(run, runner, job);

    // 3. Targets.
    const found = findTargets(baseline, job, config, crew.lead.role);
    if (!task && found.targets.length === 0)
      return { status: "unchanged", reason: "No test is failing, and no task was given." };

    // 4. Plan.
    const { steps, targets } = await makePlan(run, crew, { task, start, design }, found);

    // 5 to 7. Code, gates and ratchet, round after round.
    const means = { config, trees, model, signal, emit, runner };
    const terms: Terms = { task, design, start, editTests, baseline, targets, reviewer: crew.reviewer, ...means };
    const memory = await recall(run, terms);
    const notes = design ? [...memory.notes, design] : memory.notes;
    const shift = { terms, steps, notes, station, stations, draft, designFile: spec?.file };
    const { ratchet, stop } = await takeTurns(run, crew, shift);

    await learn(run, terms, ratchet);
    return { ...(await conclude(terms, ratchet, stop)), sandbox, memory: memory.ids };
  });
  return { ...solution, spec: spec && { file: spec.file, sha256: spec.sha256 } };
}

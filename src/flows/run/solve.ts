import { explain } from "../../core/errors.ts";
import { prompt, type Values } from "../../core/prompts.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Terms } from "../../gates/gate.ts";
import type { Outcome } from "../../runs/receipt.ts";
import { warm } from "../converse.ts";
import { learn, recall } from "../memory/lessons.ts";
import type { Run } from "../record.ts";
import { castCrew } from "../roles/crew.ts";
import { takeTurns } from "../roles/turns.ts";
import { requireApprovedSpec, SpecRefused } from "../spec/approved.ts";
import { designNote, titleOf } from "../spec/brief.ts";
import type { Design } from "../spec/design.ts";
import { SealedStations } from "../spec/sealed.ts";
import { takeBaseline } from "./baseline.ts";
import { requireIndependence } from "./independence.ts";
import { conclude } from "./outcome.ts";
import { makePlan } from "./plan.ts";
import type { Draft } from "./ratchet.ts";
import { namedTargets, openFailures } from "./targets.ts";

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

/** The loop, from a starting tree to the best tree that could be had. It touches nothing of the user's. */
export async function solve(run: Run, job: Job): Promise<Outcome & { spec?: Omit<Design, "text"> }> {
  run.emit({ type: "tree", role: "start", tree: job.start });
  if (job.spec === undefined) return loop(run, job);
  try {
    const design = requireApprovedSpec(run, job.spec);
    const outcome = await loop(
      run,
      { ...job, task: job.task || prompt("spec#build", { title: titleOf(design) }) },
      design,
    );
    return { ...outcome, spec: { file: design.file, sha256: design.sha256 } };
  } catch (error) {
    if (error instanceof SpecRefused) return { status: "failed", reason: explain(error) };
    throw error;
  }
}

async function loop(run: Run, job: Job, spec?: Design): Promise<Outcome> {
  const { task, start, editTests, draft } = job;
  const { config, store: trees, model, signal, emit } = run;
  const crew = await castCrew(run, job);
  const { lead, reviewer } = crew;
  if (job.requireIndependentReview)
    for (const { lane } of crew.writers)
      await requireIndependence({ ...run, model: (asked) => model(asked.name === "author" ? lane : asked) });
  const design = spec && (await designNote(spec, model(lead.lane), signal));

  const stations = new SealedStations(run, start);
  try {
    const station = await stations.open();
    const { rig, workspace, sandbox } = station;
    void warm(run, workspace, lead);

    const baseline = await takeBaseline(run, rig, job);
    // A role that may not touch the source cannot be asked to fix it.
    const failures = lead.role.writes ? [] : openFailures(baseline, config);
    const named = namedTargets(baseline, lead.role.writes ? { ...job, task: "" } : job);
    if (!task && (named ?? failures).length === 0)
      return { status: "unchanged", reason: "No test is failing, and no task was given." };

    const planner = crew.alwaysPlans || !named ? crew.planner : undefined;
    const plan = planner && (await makePlan(run, planner, { task, start, design }, named ?? failures));
    const targets = named ?? plan?.targets ?? failures;

    const tools = { config, trees, model, signal, emit, rig };
    const terms: Terms = { task, design, start, editTests, baseline, targets, reviewer, ...tools };
    const memory = await recall(run, terms);
    const notes = [...memory.notes, ...(design ? [design] : [])];
    const shift = { terms, steps: plan?.steps ?? [], notes, station, stations, draft, design: spec?.file };
    const { ratchet, stop } = await takeTurns(run, crew, shift);
    await learn(run, terms, ratchet);
    return { ...(await conclude(terms, ratchet, stop)), sandbox, memory: memory.ids };
  } finally {
    await stations.close();
  }
}

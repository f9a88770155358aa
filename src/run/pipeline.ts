// The roles that take part in a run, and how several writers take turns.
import { type Lane, resolveLane } from "../config/lanes.ts";
import { loadRole, type Role, reviewerInstructions } from "../config/roles/role.ts";
import { canonical } from "../config/roles/search-paths.ts";
import type { Config } from "../config/schema.ts";
import type { Independence, ModelIdentity } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import type { Task } from "../core/task.ts";
import { listed } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import type { Verdict } from "../core/verdicts.ts";
import { allGates, STATIC_GATES } from "../gates/evaluate.ts";
import type { Gate } from "../gates/gate.ts";
import { ownerGate } from "../gates/owner.ts";
import { specialistGate } from "../gates/review.ts";
import { requirePass, turnGate, untouchedGate } from "../gates/role.ts";
import { independence } from "../models/identity.ts";
import type { Job } from "./job.ts";
import type { RunContext } from "./record.ts";
import { type ResolvedRole, resolveRole } from "./roles/resolve.ts";
import { type SearchOptions, type SearchResult, search } from "./search.ts";

export interface ResolvedPipeline {
  /** In the order of their turns. */
  writers: ResolvedRole[];
  /** The writer who fixes what the gates find in the whole change. */
  author: ResolvedRole;
  /** Absent when this job cannot call for a plan. */
  planner?: ResolvedRole;
  alwaysPlans: boolean;
  /** They review before the reviewer does. */
  specialists: ResolvedRole[];
  /** The names of the gates that the user wants to see pass, even if they usually only advise. */
  requiredGates: string[];
}

type PipelineSettings = Config["pipelines"][string];

export const NAME_A_REVIEWER = "Give the reviewer a model of another family: --review-model, or [lanes.reviewer].";

export function listPipelines(config: Config): Config["pipelines"] {
  const careful = { roles: ["author", "test-writer", "security-reviewer", "reviewer"], gates: [] };
  return { careful, ...config.pipelines };
}

/** Loads and checks every role of the job, so that a mistake in one shows before any model is called. */
export async function resolvePipeline(run: RunContext, job: Job): Promise<ResolvedPipeline> {
  const { start, vars, plan } = job;
  const { root } = run.repository;
  const hasTask = job.task !== "" || job.spec !== undefined;
  const settings = choosePipeline(run.config, job);
  const roles = loadPipelineRoles(settings, root);
  const limited = roles.find((role) => role.writes);
  if (limited && !hasTask) throw new PawlError(`The role ${limited.name} needs a task.`, "Say what it should do.");
  for (const text of loadRole("reviewer", root).warnings) run.emit({ type: "warning", text });
  // Throws now, and not after the author's work, if the reviewer's role is broken.
  reviewerInstructions(root);

  const resolved: ResolvedRole[] = [];
  for (const { name, judge } of roles) resolved.push(await resolveRole(run, name, { vars, start, judge }));
  const writers = resolved.filter(({ role }) => !role.judge);
  for (const { lane } of job.requireIndependentReview ? writers : []) {
    const found = await expectedIndependence(run, lane);
    if (found !== "independent")
      throw new PawlError(`An independent review is required, and this one would be "${found}".`, NAME_A_REVIEWER);
  }
  const alwaysPlans = plan === "always" || (plan === "auto" && settings.roles.map(canonical).includes("planner"));
  const mayPlan = alwaysPlans || (plan === "auto" && hasTask);
  return {
    writers,
    author: writers.find(({ role }) => !role.writes) ?? (writers[0] as ResolvedRole),
    planner: mayPlan ? await resolveRole(run, "planner", { vars, start }) : undefined,
    alwaysPlans,
    specialists: resolved.filter(({ role }) => role.judge),
    requiredGates: settings.gates,
  };
}

function choosePipeline(config: Config, { pipeline: name, role }: Job): PipelineSettings {
  if (name === undefined) return { roles: [role ?? "author"], gates: [] };
  if (role !== undefined) throw new PawlError("--role and --pipeline both name the author.", "Give one of them.");
  const pipelines = new Map(Object.entries(listPipelines(config)));
  const found = pipelines.get(name.toLowerCase());
  if (found) return found;
  throw new PawlError(`There is no pipeline named "${name}".`, `There are: ${listed([...pipelines.keys()], 20)}.`);
}

/** A pipeline's writers, of which there is at least one, and its specialist reviewers. */
export function loadPipelineRoles({ roles: names, gates }: PipelineSettings, root: string): Role[] {
  const known = allGates().map(({ name }) => name);
  const unknown = gates.find((name) => !known.includes(name));
  if (unknown) throw new PawlError(`There is no gate named "${unknown}".`, `There are: ${listed(known, 20)}.`);
  // The planner and the reviewer have fixed places in the loop, wherever a pipeline lists them.
  const others = names.filter((name) => !["planner", "reviewer"].includes(canonical(name)));
  const roles = others.map((name) => loadRole(name, root));
  const isWriter = ({ access, judge }: Role): boolean => access === "write" && !judge;
  if (!roles.some(isWriter))
    throw new PawlError(`A run needs a role that writes, and ${listed(names)} cannot.`, "Use `pawl ask` instead.");
  return roles.map((role) => {
    if (isWriter(role)) return role;
    const judge = loadRole(role.name, root, { judge: true });
    if (judge.access === role.access || judge.access !== "write") return judge;
    throw new PawlError(`${role.sources.access} keeps the role ${role.name} from writing.`, "Remove its `access`.");
  });
}

/** How far the reviewer is from the author, by what their servers say before any work. */
export async function expectedIndependence(
  { config, model, signal }: Pick<RunContext, "config" | "model" | "signal">,
  author: Lane = resolveLane(config.lanes, "author"),
): Promise<Independence> {
  const identify = async (lane: Lane): Promise<ModelIdentity[]> => [(await model(lane).facts(signal)).identity];
  return independence(...(await Promise.all([identify(author), identify(resolveLane(config.lanes, "reviewer"))])));
}

/** The gates for the whole change: all the usual ones, with the pipeline's own and `extra` among them. */
export function gatesFor(
  { writers, author, specialists, requiredGates }: ResolvedPipeline,
  task: Task,
  extra: Gate[] = [],
): Gate[] {
  const writes = author.role.writes && writers.flatMap(({ role }) => role.writes ?? []);
  const gates = allGates({
    beforeTests: writes?.includes("tests") ? [ownerGate(task.start, false)] : [],
    beforeReview: [
      ...(task.design ? [untouchedGate("spec", [task.design.file], task.start)] : []),
      ...extra,
      ...specialists.map(({ role, lane, system }) => specialistGate(role.name, lane, system)),
    ],
  });
  return [
    ...(writes ? [turnGate({ ...author.role, writes }, task.start)] : []),
    ...gates.map((gate) => (requiredGates.includes(gate.name) ? requirePass(gate) : gate)),
  ];
}

/** The gates for one writer's turn on `base`. None of them gives proof, so no turn can end verified. */
function gatesForTurn(role: Role, base: TreeId): Gate[] {
  const usual = role.writes ? STATIC_GATES : allGates().filter(({ onError }) => onError === "reject");
  return [turnGate(role, base), ...usual, ...(role.writes?.includes("tests") ? [ownerGate(base, true)] : [])];
}

/** One search for each writer, from the work of those before it. Then the author answers to every gate for the whole. */
export async function runPipeline(
  run: RunContext,
  task: Task,
  pipeline: ResolvedPipeline,
  options: Omit<SearchOptions, "gates">,
): Promise<SearchResult> {
  const extraGates: Gate[] = [];
  let { draft } = options;
  let rounds = 0;
  const takeTurn = async (author: ResolvedRole, gates: Gate[]): Promise<SearchResult> => {
    const isDraftFinished = draft !== options.draft;
    const result = await search(run, task, { ...options, author, gates, draft, isDraftFinished });
    rounds = result.ratchet.rounds += rounds;
    return result;
  };

  for (const writer of pipeline.writers) {
    if (writer === pipeline.author && options.draft) continue;
    const { role } = writer;
    const base = draft?.tree ?? task.start;
    run.emit({ type: "note", text: `It is the turn of ${role.name}.` });
    const result = await takeTurn(writer, gatesForTurn(role, base));
    const { best, authors } = result.ratchet;
    if (result.last.kind === "error") return result;
    if (best && best.status !== "failed") {
      const { tree, summary } = best.candidate;
      const files = (await run.store.changes(base, tree)).map(({ path }) => path);
      if (role.writes?.includes("tests")) extraGates.push(untouchedGate(role.name, files, tree));
      draft = { tree, authors: [...authors], summary: writer === pipeline.author ? summary : draft?.summary };
    } else if (writer === pipeline.author) return result;
    else {
      // The others' work still goes to the gates, and then waits for the user.
      const detail = `its turn failed: ${best?.objections[0]?.detail ?? "it changed nothing"}`;
      const verdict: Verdict = { result: "unknown", effect: "hold", detail };
      extraGates.push({ name: role.name, onError: "hold", judge: async () => verdict });
    }
  }
  return takeTurn(pipeline.author, gatesFor(pipeline, task, extraGates));
}

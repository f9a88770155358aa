// Who takes part in a run.
import { reviewerInstructions } from "../../config/roles/instructions.ts";
import { loadRole, type Role } from "../../config/roles/role.ts";
import { canonical } from "../../config/roles/search-paths.ts";
import type { Config } from "../../config/schema.ts";
import type { Pipeline } from "../../config/sections/role.ts";
import { PawlError } from "../../core/errors.ts";
import { listed } from "../../core/text.ts";
import { GATES } from "../../gates/judge.ts";
import { requireIndependence } from "../independence.ts";
import type { RunContext } from "../record.ts";
import type { Job } from "../solve.ts";
import { type ResolvedRole, resolveRole } from "./resolve.ts";

export interface Crew {
  /** In the order of their turns. */
  writers: ResolvedRole[];
  /** The writer who mends what the gates find. */
  lead: ResolvedRole;
  /** Absent when this job cannot call for a plan. */
  planner?: ResolvedRole;
  alwaysPlans: boolean;
  /** They review before the reviewer does. */
  specialists: ResolvedRole[];
  /** The reviewer's instructions. */
  reviewer: string;
  /** The gates that must pass. */
  required: string[];
}

/** The loop calls on these two itself, wherever a pipeline lists them. */
const STANDING_ROLES = ["planner", "reviewer"];

const SHIPPED: Config["pipelines"] = {
  careful: { roles: ["author", "test-writer", "security-reviewer", "reviewer"], gates: [] },
};

export const pipelinesOf = (config: Config): Config["pipelines"] => ({ ...SHIPPED, ...config.pipelines });

export async function castCrew(run: RunContext, job: Job): Promise<Crew> {
  const { task, start, vars, plan } = job;
  const { root } = run.repository;
  const pipeline = pipelineFor(run.config, job);
  const roles = rolesOf(pipeline, root);
  const limited = roles.find((role) => role.writes);
  if (limited && !task) throw new PawlError(`The role ${limited.name} needs a task.`, "Say what it should do.");
  for (const text of loadRole("reviewer", root).warnings) run.emit({ type: "warning", text });
  const reviewer = reviewerInstructions(root);

  const casts: ResolvedRole[] = [];
  for (const { name, judge } of roles) casts.push(await resolveRole(run, name, { vars, start, judge }));
  const writers = casts.filter(({ role }) => !role.judge);
  if (job.requireIndependentReview) for (const { lane } of writers) await requireIndependence(run, lane);
  const alwaysPlans = plan === "always" || (plan === "auto" && pipeline.roles.map(canonical).includes("planner"));
  const mayPlan = alwaysPlans || (plan === "auto" && task !== "");
  return {
    writers,
    lead: writers.find(({ role }) => !role.writes) ?? (writers[0] as ResolvedRole),
    planner: mayPlan ? await resolveRole(run, "planner", { vars, start }) : undefined,
    alwaysPlans,
    specialists: casts.filter(({ role }) => role.judge),
    reviewer,
    required: pipeline.gates,
  };
}

/** A pipeline's writers, of which there is at least one, and its judges. */
export function rolesOf({ roles: names, gates }: Pipeline, root: string): Role[] {
  const known = GATES.map(([{ name }]) => name);
  const stranger = gates.find((name) => !known.includes(name));
  if (stranger) throw new PawlError(`There is no gate named "${stranger}".`, `There are: ${listed(known, 20)}.`);
  const others = names.filter((name) => !STANDING_ROLES.includes(canonical(name)));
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

function pipelineFor(config: Config, { pipeline: name, role }: Job): Pipeline {
  if (name === undefined) return { roles: [role ?? "author"], gates: [] };
  if (role !== undefined) throw new PawlError("--role and --pipeline both name the author.", "Give one of them.");
  const pipelines = new Map(Object.entries(pipelinesOf(config)));
  const found = pipelines.get(name.toLowerCase());
  if (found) return found;
  throw new PawlError(`There is no pipeline named "${name}".`, `There are: ${listed([...pipelines.keys()], 20)}.`);
}

import { panelOf, resolveLane } from "../../config/lanes.ts";
import type { Settings } from "../../config/layers.ts";
import { loadConfig } from "../../config/load.ts";
import type { Config } from "../../config/schema.ts";
import { listed } from "../../core/text.ts";
import { chooseSandbox } from "../../os/sandbox.ts";
import { savedPanel, seatsOf } from "../../review/seats.ts";
import { type Caller, type Project, withModels } from "../../run/project.ts";
import { recover } from "../../workspace/apply.ts";
import { openRepository } from "../../workspace/repository.ts";
import { openStore } from "../../workspace/store.ts";
import { type Check, failure } from "./check.ts";
import { checkLane } from "./lanes.ts";
import { checkReview } from "./review.ts";
import { checkRoles } from "./roles.ts";
import { checkTests } from "./tests.ts";

interface Options {
  connectOnly: boolean;
  yes: boolean;
}

/** Every check that can be made: one that fails skips only those that depend on it. */
export async function examine(caller: Caller, flags: Settings, options: Options): Promise<Check[]> {
  const checks: Check[] = [];
  async function step<Value>(name: string, work: () => Promise<Value> | Value): Promise<Value | undefined> {
    caller.emit({ type: "phase", phase: `checking ${name}` });
    try {
      return await work();
    } catch (error) {
      caller.signal.throwIfAborted();
      checks.push({ name, ...failure(error) });
      return undefined;
    }
  }

  const files = await step("git", () => openFiles(caller));
  if (files) checks.push(describeFolder(files.repository));
  const root = files?.repository.root ?? caller.cwd;
  const valid = await step("config", () => loadConfig(root, flags));
  if (valid) checks.push(...describeConfig(valid));
  const loaded = valid ?? loadConfig(root, flags, { skipBroken: true });
  await step("roles", async () => checks.push(...(await checkRoles(root, loaded.config, caller))));
  const sandbox = await step("sandbox", () => chooseSandbox(loaded.config.sandbox.backend));
  if (sandbox) checks.push(describeSandbox(sandbox));
  if (files && sandbox)
    await step("tests", async () =>
      checks.push(await checkTests({ ...files, ...loaded }, caller, options.connectOnly)),
    );
  await step("lanes", async () => {
    const { config } = await withModels(loaded, caller, options.yes);
    checks.push(...(await checkLanes(config, caller, options)));
  });
  return checks;
}

async function openFiles(caller: Caller): Promise<Pick<Project, "repository" | "store">> {
  const repository = await openRepository(caller.cwd);
  const store = await openStore(repository);
  await recover(repository, store);
  return { repository, store };
}

function describeFolder({ root, isGit }: Project["repository"]): Check {
  return {
    name: "git",
    result: "ok",
    detail: isGit ? `The repository is ${root}.` : `${root} is not a git repository, which works too.`,
  };
}

function describeConfig({ sources, warnings }: ReturnType<typeof loadConfig>): Check[] {
  const used = [...new Set(sources.values())];
  return [
    {
      name: "config",
      result: "ok",
      detail: used.length > 0 ? `Read from ${listed(used)}.` : "Nothing is set, so the defaults hold.",
    },
    ...warnings.map(
      (detail): Check => ({
        name: "config:trust",
        result: "warn",
        detail,
        fix: "Move it to your own config, or delete it.",
      }),
    ),
  ];
}

function describeSandbox(name: string): Check {
  if (name !== "none") return { name: "sandbox", result: "ok", detail: `Commands and tests run under ${name}.` };
  return {
    name: "sandbox",
    result: "warn",
    detail: "It is off, so the model's commands run with your rights.",
    fix: 'Set sandbox.backend to "auto".',
  };
}

/** Lanes that share a model on one server are checked once. */
async function checkLanes(config: Config, caller: Caller, { connectOnly }: Options): Promise<Check[]> {
  const checks: Check[] = [];
  const firstOfModel = new Map<string, string>();
  const lanes = [...new Set(["author", "plan", "reviewer", ...Object.keys(config.lanes)])].flatMap((name) => {
    const lane = resolveLane(config.lanes, name);
    const panel = panelOf(lane);
    return panel ? seatsOf(config, savedPanel(config, panel).seats).map((seat) => seat.lane) : lane;
  });
  for (const lane of lanes) {
    const { name } = lane;
    if (lane.escalate) resolveLane(config.lanes, lane.escalate);
    const key = JSON.stringify([lane.model, lane.base_url, lane.api_key, lane.window]);
    const same = firstOfModel.get(key);
    if (same) checks.push({ name: `${name}:model`, result: "ok", detail: `The same as lane ${same}.` });
    else checks.push(...(await checkLane(lane, { ...caller, config, connectOnly })));
    firstOfModel.set(key, same ?? name);
  }
  return [...checks, ...(await checkReview(config, caller))];
}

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
  async function step<Value>(
    name: string,
    find: () => Promise<Value> | Value,
    report: (value: Value) => Check[],
  ): Promise<Value | undefined> {
    caller.emit({ type: "phase", phase: `checking ${name}` });
    try {
      const value = await find();
      checks.push(...report(value));
      return value;
    } catch (error) {
      caller.signal.throwIfAborted();
      checks.push({ name, ...failure(error) });
      return undefined;
    }
  }

  const files = await step(
    "git",
    () => openFiles(caller),
    ({ repository }) => [describeFolder(repository)],
  );
  const root = files?.repository.root ?? caller.cwd;
  const loaded =
    (await step("config", () => loadConfig(root, flags), describeConfig)) ??
    loadConfig(root, flags, { skipBroken: true });
  await step(
    "roles",
    () => checkRoles(root, loaded.config, caller),
    (found) => found,
  );
  const sandbox = await step(
    "sandbox",
    () => chooseSandbox(loaded.config.sandbox.backend),
    (name) => [describeSandbox(name)],
  );
  if (files && sandbox)
    await step(
      "tests",
      () => checkTests({ ...files, ...loaded }, caller, options.connectOnly),
      (check) => [check],
    );
  const settled = await step(
    "lanes",
    () => withModels(loaded, caller, options.yes),
    () => [],
  );
  if (settled)
    await step(
      "lanes",
      () => checkLanes(settled.config, caller, options),
      (found) => found,
    );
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
    detail: isGit ? `The repository is ${root}.` : `${root} is no repository, which works too.`,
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
    const twin = firstOfModel.get(key);
    if (twin) checks.push({ name: `${name}:model`, result: "ok", detail: `The same as lane ${twin}.` });
    else checks.push(...(await checkLane(lane, { ...caller, config, connectOnly })));
    firstOfModel.set(key, twin ?? name);
  }
  return [...checks, ...(await checkReview(config, caller))];
}

import { resolveLane } from "../../config/lanes.ts";
import type { Settings } from "../../config/layers.ts";
import { type LoadedConfig, loadConfig } from "../../config/load.ts";
import { buildInstructions, loadRole, type Role, roleNames } from "../../config/roles/role.ts";
import type { Config } from "../../config/schema.ts";
import { listed, plural } from "../../core/text.ts";
import { LANGUAGES } from "../../languages/table.ts";
import { chooseSandbox, type SandboxBackend, testSandbox } from "../../os/sandbox.ts";
import { loadPipelineRoles } from "../../run/pipeline.ts";
import { type Caller, withModels } from "../../run/project.ts";
import { checkPackages, checkTools, outputSchema } from "../../run/roles/resolve.ts";
import { recover } from "../../workspace/apply.ts";
import { openRepository } from "../../workspace/repository.ts";
import { openStore } from "../../workspace/store.ts";
import { type Check, type CheckResult, failure, ok, warn } from "./check.ts";
import { checkLanes } from "./lanes.ts";
import { checkTests } from "./tests.ts";

interface Options {
  connectOnly: boolean;
  outside?: boolean;
  yes: boolean;
}

/** Collects results. An error in one step becomes a failed check, so that the other steps still run. */
class Checks {
  readonly list: Check[] = [];

  constructor(private readonly caller: Caller) {}

  add(name: string, result: CheckResult): void {
    this.list.push({ name, ...result });
  }

  async step<Value>(name: string, work: () => Promise<Value> | Value): Promise<Value | undefined> {
    if (!name.includes(":")) this.caller.emit({ type: "phase", phase: `checking ${name}` });
    try {
      return await work();
    } catch (error) {
      this.caller.signal.throwIfAborted();
      this.add(name, failure(error));
      return undefined;
    }
  }
}

/** Every check that can be made: one that fails skips only those that depend on it. */
export async function examine(
  caller: Caller,
  flags: Settings,
  { connectOnly, outside, yes }: Options,
): Promise<Check[]> {
  const checks = new Checks(caller);
  const files = await checks.step("git", async () => {
    const repository = await openRepository(caller.cwd);
    const store = await openStore(repository);
    await recover(store);
    const { root, isGit } = repository;
    checks.add("git", ok(isGit ? `The repository is ${root}.` : `${root} is not a git repository, which works too.`));
    return { repository, store };
  });
  const root = files?.repository.root ?? caller.cwd;
  const loaded =
    (await checks.step("config", () => checkConfig(checks, loadConfig(root, flags)))) ??
    loadConfig(root, flags, { skipBroken: true });
  await checks.step("roles", () => checkRoles(checks, root, loaded.config));
  await checks.step("mcp", () => checkMcpServers(checks, loaded.config, caller.signal));
  await checks.step("grammars", async () => checks.add("grammars", await checkGrammars()));
  const sandbox = await checks.step("sandbox", () => checkSandbox(loaded.config.sandbox.backend));
  if (sandbox) checks.add("sandbox", sandbox);
  if (files && sandbox) {
    const project = { ...files, ...loaded };
    await checks.step("tests", async () =>
      checks.add("tests", await checkTests(project, caller, { connectOnly, outside })),
    );
  }
  await checks.step("lanes", async () => {
    const { config } = await withModels(loaded, caller, yes);
    checks.list.push(...(await checkLanes({ ...caller, config, connectOnly })));
  });
  return checks.list;
}

function checkConfig(checks: Checks, loaded: LoadedConfig): LoadedConfig {
  const used = [...new Set(loaded.sources.values())];
  checks.add("config", ok(used.length > 0 ? `Read from ${listed(used)}.` : "Nothing is set, so the defaults apply."));
  for (const text of loaded.warnings)
    checks.add("config:trust", warn(text, "Move it to your own config, or delete it."));
  return loaded;
}

async function checkSandbox(setting: SandboxBackend | "auto"): Promise<CheckResult> {
  const backend = await chooseSandbox(setting);
  if (backend === "none")
    return warn("It is off, so the model's commands run with your rights.", 'Set sandbox.backend to "auto".');
  const layers = (await testSandbox(backend, true)) ? "" : " It has no layers here, so toolchains are read-only.";
  return ok(`Commands and tests run under ${backend}, which passed its self-test.${layers}`);
}

/** Each broken role and pipeline is a check of its own. No script is run. */
async function checkRoles(checks: Checks, root: string, config: Config): Promise<void> {
  let usable = 0;
  for (const name of roleNames(root)) {
    await checks.step(`role:${name}`, () => {
      const role = loadRole(name, root);
      for (const text of role.warnings) checks.add(`role:${name}`, warn(text));
      validateRole(role, root, config);
      usable += 1;
    });
  }
  checks.add("roles", ok(`${plural(usable, "role")} can be used.`));
  for (const [name, pipeline] of Object.entries(config.pipelines))
    await checks.step(`pipeline:${name}`, () => loadPipelineRoles(pipeline, root));
}

async function checkMcpServers(checks: Checks, { mcp }: Config, signal: AbortSignal): Promise<void> {
  checkPackages(mcp);
  for (const [name, server] of Object.entries(mcp)) {
    const done = new AbortController();
    await checks.step(`mcp:${name}`, async () => {
      const { serverTools } = await import("../../tools/mcp.ts");
      const tools = await serverTools(server, AbortSignal.any([signal, done.signal]));
      checks.add(`mcp:${name}`, ok(`It offers ${plural(tools.length, "tool")}.`));
    });
    done.abort();
  }
}

/** An unfilled placeholder is allowed, since `--var` may fill it, except in the reviewer's prompt. */
function validateRole(role: Role, root: string, config: Config): void {
  const blanks = Object.fromEntries((role.prompt.match(/[\w-]+/g) ?? []).map((word) => [word, ""]));
  buildInstructions(role, root, role.name === "reviewer" ? {} : blanks);
  resolveLane(config.lanes, role.lane);
  checkTools(role, config);
  outputSchema(role);
}

export async function checkGrammars(): Promise<CheckResult> {
  const { parse } = await import("../../languages/syntax.ts");
  const broken = LANGUAGES.filter(({ extensions }) => !parse(`a.${extensions[0]}`, "")).map(({ name }) => name);
  if (broken.length === 0) return ok(`All ${LANGUAGES.length} load.`);
  return { result: "fail", detail: `These do not load: ${listed(broken)}.`, fix: "Install Pawl again." };
}

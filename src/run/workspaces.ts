import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { REPOSITORY_CONFIG } from "../config/load.ts";
import type { TreeId } from "../core/trees.ts";
import { isAlive } from "../os/liveness.ts";
import { chooseSandbox, NoSandbox, type SandboxBackend } from "../os/sandbox.ts";
import { TestRunner } from "../testing/test-runner.ts";
import { removeAll } from "../workspace/disk.ts";
import type { Repository } from "../workspace/repository.ts";
import { openWorkspace, type Workspace } from "../workspace/workspace.ts";
import type { Caller, Project } from "./project.ts";

/** Where one attempt at a time is written and judged. */
export interface Station {
  workspace: Workspace;
  runner: TestRunner;
  sandbox: SandboxBackend;
}

const workspacesOf = (repository: Repository): string => path.join(repository.stateDir, "workspaces");

/** The workspaces of a run, each starting at one tree. */
export class Stations {
  readonly #opened: Station[] = [];

  constructor(
    private readonly run: Project & Caller,
    private readonly start: TreeId,
  ) {}

  async open(signal: AbortSignal = this.run.signal): Promise<Station> {
    const { repository, store, config, emit } = this.run;
    const [first] = this.#opened;
    const dir = path.join(workspacesOf(repository), `${process.pid}-${randomUUID().slice(0, 8)}`);
    const backend = first?.sandbox ?? (await this.#sandbox());
    const workspace = await openWorkspace({
      repository,
      store,
      start: this.start,
      dir,
      sandbox: { ...config.sandbox, backend },
    });
    // One hanging command must leave time to fix the hang.
    const limitMs = Math.max(10, config.budgets.seconds / 4) * 1000;
    const lint = config.lint === undefined ? undefined : [config.lint].flat().filter(Boolean);
    const runner = new TestRunner(
      workspace,
      this.start,
      { test: config.test, junit: config.junit, lint, subdir: testFolder(this.run), limitMs, signal, emit },
      first?.runner,
    );
    const station = { workspace, runner, sandbox: backend };
    this.#opened.push(station);
    return station;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#opened.map(async ({ workspace }) => workspace.dispose()));
  }

  async #sandbox(): Promise<SandboxBackend> {
    try {
      return await chooseSandbox(this.run.config.sandbox.backend);
    } catch (error) {
      const question = "No sandbox works here. Let the model's commands run with your own rights?";
      if (error instanceof NoSandbox && (await this.run.confirm(question))) return "none";
      throw error;
    }
  }
}

/** Whatever `use` opens is removed when it ends. */
export async function withStations<Result>(
  run: Project & Caller,
  start: TreeId,
  use: (stations: Stations) => Promise<Result>,
): Promise<Result> {
  const stations = new Stations(run, start);
  return use(stations).finally(() => stations.close());
}

/** Lends a runner at `start` to a command that is no run. */
export function withRig<Result>(
  project: Project,
  caller: Caller,
  start: TreeId,
  use: (runner: TestRunner) => Promise<Result>,
): Promise<Result> {
  return withStations({ ...project, ...caller }, start, async (stations) => use((await stations.open()).runner));
}

/** Where the tests are looked for. A command in pawl.toml was written for the root, wherever the user stands. */
export function testFolder({ sources, repository: { root, subdir } }: Project): string {
  return sources.get("test") === path.join(root, REPOSITORY_CONFIG) ? "" : subdir;
}

/** Removes the workspaces of processes that were killed. */
export function sweepWorkspaces(repository: Repository): void {
  const folder = workspacesOf(repository);
  for (const name of fs.existsSync(folder) ? fs.readdirSync(folder) : []) {
    if (!isAlive(Number.parseInt(name, 10))) removeAll(path.join(folder, name));
  }
}

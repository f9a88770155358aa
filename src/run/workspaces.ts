import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { REPOSITORY_CONFIG } from "../config/load.ts";
import type { TreeId } from "../core/trees.ts";
import { removeAll } from "../os/files.ts";
import { isAlive } from "../os/lock.ts";
import { chooseSandbox, NoSandbox, type SandboxBackend } from "../os/sandbox.ts";
import { TestRunner } from "../testing/test-runner.ts";
import type { Repository } from "../workspace/repository.ts";
import { openWorkspace, type Workspace } from "../workspace/workspace.ts";
import type { Caller, Project } from "./project.ts";

/** A private copy of the project, where one attempt at a time is written and tested. */
export interface RunWorkspace extends Workspace {
  runner: TestRunner;
  backend: SandboxBackend;
}

const workspacesDir = (repository: Repository): string => path.join(repository.stateDir, "workspaces");

/** The workspaces of a run, which all start at one tree. */
export class WorkspacePool {
  readonly #opened: RunWorkspace[] = [];

  constructor(
    private readonly run: Project & Caller,
    private readonly start: TreeId,
    private backend?: SandboxBackend,
  ) {}

  /** The first workspace, opened if there is none yet. */
  async first(): Promise<RunWorkspace> {
    return this.#opened[0] ?? this.open();
  }

  async open(signal: AbortSignal = this.run.signal): Promise<RunWorkspace> {
    const { repository, config, emit } = this.run;
    const { start } = this;
    this.backend ??= await this.#chooseSandbox();
    const { backend } = this;
    const dir = path.join(workspacesDir(repository), `${process.pid}-${randomUUID().slice(0, 8)}`);
    const sandbox = { ...config.sandbox, backend, services: config.services };
    // One hanging command must leave time to fix the hang.
    const limitMs = Math.max(10, config.budgets.seconds / 4) * 1000;
    const setup = { setup: config.setup, timeoutMs: 2 * limitMs };
    const workspace = await openWorkspace({ ...this.run, ...setup, start, dir, sandbox, signal });
    const lint = config.lint === undefined ? undefined : [config.lint].flat().filter(Boolean);
    const { test, junit } = config;
    const options = { root: repository.root, test, junit, lint, subdir: testFolder(this.run), limitMs, signal, emit };
    const runner = new TestRunner(workspace, start, options, this.#opened[0]?.runner);
    const opened = Object.assign(workspace, { runner, backend });
    this.#opened.push(opened);
    return opened;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#opened.map(async (workspace) => workspace.dispose()));
  }

  async #chooseSandbox(): Promise<SandboxBackend> {
    try {
      return await chooseSandbox(this.run.config.sandbox.backend);
    } catch (error) {
      const question = "No sandbox works here. Let the model's commands run with your own rights?";
      if (error instanceof NoSandbox && (await this.run.confirm(question))) return "none";
      throw error;
    }
  }
}

/** Every workspace that `use` opens is removed when it ends. `backend` overrides the config's sandbox. */
export async function withWorkspaces<Result>(
  run: Project & Caller,
  start: TreeId,
  use: (workspaces: WorkspacePool) => Promise<Result>,
  backend?: SandboxBackend,
): Promise<Result> {
  const workspaces = new WorkspacePool(run, start, backend);
  return use(workspaces).finally(() => workspaces.close());
}

/** A test runner at `start`, for a command that is not a run. */
export function withTestRunner<Result>(
  project: Project,
  caller: Caller,
  start: TreeId,
  use: (runner: TestRunner) => Promise<Result>,
): Promise<Result> {
  return withWorkspaces({ ...project, ...caller }, start, async (workspaces) => use((await workspaces.first()).runner));
}

/** Where the tests are looked for. A command in pawl.toml was written for the root, whichever folder the user is in. */
export function testFolder({ sources, repository: { root, subdir } }: Project): string {
  return sources.get("test") === path.join(root, REPOSITORY_CONFIG) ? "" : subdir;
}

/** Removes the workspaces of processes that were killed. */
export function sweepWorkspaces(repository: Repository): void {
  const folder = workspacesDir(repository);
  for (const name of fs.existsSync(folder) ? fs.readdirSync(folder) : []) {
    if (!isAlive(Number.parseInt(name, 10))) removeAll(path.join(folder, name));
  }
}

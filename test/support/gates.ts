// The gates that run tests, on any two trees of a real repository, with no author and no CLI.
import { randomUUID } from "node:crypto";
import path from "node:path";
import { configSchema } from "../../src/config/schema.ts";
import { chooseSandbox } from "../../src/os/sandbox.ts";
import { TestRunner } from "../../src/testing/test-runner.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";

/** Calls `use` with the terms of a run from `start`. `runs` counts the suite's runs after the baseline. */
export async function withGateContext(
  store,
  start,
  { test, task = "", editTests = [], write = [], read = [], junit, targets = () => true },
  use,
) {
  const { repository } = store;
  const config = configSchema.parse({});
  const sandbox = { ...config.sandbox, read, write, backend: await chooseSandbox("auto") };
  const dir = path.join(repository.stateDir, "workspaces", randomUUID());
  const workspace = await openWorkspace({ repository, store, start, dir, sandbox });
  try {
    const runs = [];
    const shared = { signal: new AbortController().signal, emit: (event) => runs.push(event) };
    const runner = new TestRunner(workspace, start, { test, junit, subdir: "", limitMs: 300_000, ...shared });
    const baseline = await runner.baseline(start);
    runs.length = 0;
    const failing = baseline?.tests.filter((one) => one.status === "fail" && targets(one)) ?? [];
    return await use(
      {
        task: { text: task, kind: "change", start, baseline, targets: failing, editTests, steps: [], scope: [] },
        ...{ config, store, repository, runner, budget: { limits: config.budgets }, ...shared },
      },
      runs,
    );
  } finally {
    await workspace.dispose();
  }
}

export async function makeCandidate(store, start, tree) {
  return { tree, changes: await store.changes(start, tree), summary: "", sources: [], authors: [] };
}

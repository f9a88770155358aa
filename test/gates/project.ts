// Real repositories and runners for the gates. Tests that start from the same files share one, and so its baseline.
import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { afterAll } from "vitest";
import { evaluate } from "../../src/gates/evaluate.ts";
import { openRepository } from "../../src/workspace/repository.ts";
import { openStore } from "../../src/workspace/store.ts";
import { writeFiles } from "../support/folders.ts";
import { makeCandidate, withGateContext } from "../support/gates.ts";
import { changedPaths } from "./corpus/index.ts";

const BASE = path.join(homedir(), ".cache", "pawl-tests");
const opened = new Map();
const closers = [];

afterAll(() => Promise.all(closers.map((close) => close())));

/** `options` are those of `withGateContext`. With `modules`, the project has Pawl's own packages. */
function open(files, { modules, ...options }) {
  fs.mkdirSync(BASE, { recursive: true });
  const base = fs.realpathSync(fs.mkdtempSync(path.join(BASE, "gates-")));
  const root = path.join(base, "project");
  writeFiles(root, files);
  if (modules) fs.symlinkSync(path.resolve("node_modules"), path.join(root, "node_modules"));
  return new Promise((resolve, reject) => {
    const life = (async () => {
      const store = await openStore({ ...(await openRepository(root)), stateDir: path.join(base, "state") });
      const read = modules ? [fs.realpathSync("node_modules")] : [];
      await withGateContext(store, await store.snapshot(), { ...options, read }, (terms, events) => {
        resolve({ terms, events });
        return new Promise((end) => closers.push(() => Promise.all([end(), life])));
      });
    })()
      .catch(reject)
      .finally(() => fs.rmSync(base, { recursive: true, force: true }));
  });
}

/**
 * The ruling on the change from `before` to `after`, with each verdict under its gate's name, and the `events` that it
 * took. `after` may list only what differs. `terms` changes the task, or gives a `config`.
 */
export async function judged(gates, { before, after, test, junit, write, modules, terms: change = () => ({}) }) {
  const key = JSON.stringify([before, test]);
  if (!opened.has(key)) opened.set(key, open(before, { test, junit, write, modules }));
  const { terms, events } = await opened.get(key);
  const {
    store: trees,
    task: { start },
  } = terms;
  const edits = changedPaths({ before, after }).map((file) => [file, sourceOf(after[file])]);
  const attempt = await makeCandidate(trees, start, await trees.write(start, new Map(edits)));
  events.length = 0;
  const { config = terms.config, ...task } = change(terms.task);
  const context = {
    ...terms,
    config,
    budget: { limits: config.budgets },
    task: { ...terms.task, scope: config.scope, ...task },
  };
  const { status, verdicts } = await evaluate(
    gates.map((gate) => ({ ...gate, onError: "reject" })),
    attempt,
    context,
  );
  return {
    ...Object.fromEntries(verdicts.map((verdict) => [verdict.name, verdict])),
    status,
    events: [...events],
    runs: events.filter(({ type }) => type === "tests"),
    flaky: [...terms.runner.flaky],
  };
}

function sourceOf(file) {
  return typeof file === "string" || Buffer.isBuffer(file) ? { mode: "100644", content: Buffer.from(file) } : file;
}

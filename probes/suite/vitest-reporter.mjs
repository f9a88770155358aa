// Reads Vitest's tree of tasks, which has changed less between its versions than its reporter hooks have.
import { createRequire } from "node:module";

const { failure, record } = createRequire(import.meta.url)("./record.cjs");
const STATUSES = { pass: "pass", fail: "fail", run: "running", queued: "running" };

export default class Reporter {
  onInit(vitest) {
    this.state = vitest.state;
    record();
  }

  onTestModuleQueued({ task }) {
    record({ key: task.id, file: task.filepath, unloaded: true, status: "running" });
  }

  onTaskUpdate(updates) {
    for (const [id] of updates) if (this.state.idMap.has(id)) report(this.state.idMap.get(id));
  }

  onTestRunEnd(_, errors) {
    this.onFinished(undefined, errors);
  }

  onFinished(_, errors = []) {
    // Rewrite every record, so that tests are in file order and not in the order that they ended.
    for (const task of this.state.getFiles().flatMap(descendants)) {
      record({ key: task.id, status: "void" });
      report(task);
    }
    const [error] = errors;
    const file = error?.VITEST_TEST_PATH ?? process.cwd();
    if (error)
      record({ key: "unhandled", file, name: "unhandled error", unloaded: true, status: "fail", ...failure(error) });
  }
}

function descendants(task) {
  return [task, ...(task.tasks ?? []).flatMap(descendants)];
}

function describe(task) {
  const names = [];
  for (let at = task; at && !at.filepath; at = at.suite) names.unshift(at.name);
  const file = task.file ?? task;
  return { file: file.filepath, name: [file.projectName, ...names].filter(Boolean).join(" > ") };
}

function report(task) {
  const { state, errors: [error] = [] } = task.result ?? {};
  const line = { key: task.id, ...describe(task), ...(error && failure(error)) };
  const status = STATUSES[state] ?? (task.mode === "run" && !state ? "void" : "skip");
  if (!task.tasks) record({ ...line, status: status === "pass" && task.fails ? "skip" : status });
  else
    record({
      ...line,
      unloaded: true,
      status: error ? "fail" : status === "running" && task.filepath ? status : "void",
    });
}

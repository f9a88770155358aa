// Listens to node:test's event stream in the process that runs the tests. A --test-reporter would clash with the
// project's own, and would get no events from a file that exits or loops before its events are flushed.
const fs = require("node:fs");
const path = require("node:path");
const { Readable } = require("node:stream");
const { pathToFileURL } = require("node:url");
const { beginCoverage, disableNestedProbes, truncate, failure, only, record } = require("./record.cjs");

exports.attach = (program) => {
  const isCommand = process.execArgv.includes("--test");
  // Inherited from a test that runs Pawl, this would make the runner skip every file.
  if (isCommand) delete process.env.NODE_TEST_CONTEXT;
  if (isCommand) record();
  const isChild = process.env.NODE_TEST_CONTEXT && process.ppid === Number(process.env.PAWL_TEST_PARENT);
  if (isChild && only && !only.includes(program)) process.exit(0);
  if (isChild) disableNestedProbes();

  const canSpawn = !isChild && !/isolation[= ]none/.test(process.execArgv.join(" "));
  let listeners;
  if (isChild) watchScript(program, () => listeners !== undefined);
  const emit = Readable.prototype.emit;
  Readable.prototype.emit = function (type, data) {
    if (typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") {
      listeners ??= canSpawn && (isCommand || isFile(data)) ? watchFiles() : watchTests(isChild ? program : undefined);
      listeners[type]?.(data);
    }
    // biome-ignore lint/complexity/noArguments: listeners must get exactly what was emitted
    return emit.apply(this, arguments);
  };
};

function isFile(data) {
  return data?.nesting === 0 && path.resolve(data.name ?? "") === data.file;
}

/** A file of bare assertions is one test. It passes if it reaches its end, or itself exits with 0. */
function watchScript(file, hasTests) {
  const text = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  if (text.includes("node:test") || !/\b(assert|expect|throw|exit)/.test(text)) return;
  let [isDone, hasThrown] = [false, false];
  process.on("uncaughtExceptionMonitor", () => {
    hasThrown ||= !text.includes("uncaughtException");
  });
  process.on("beforeExit", () => {
    isDone = true;
  });
  process.on("exit", (code) => {
    const caller = new Error().stack
      .split("\n")
      .find((line) => /^ +at /.test(line) && !line.includes(__filename) && !line.includes("node:"));
    const isOwnExit = [file, pathToFileURL(file).href].some((name) => caller?.includes(`${name}:`));
    if (code === 0 && (isDone || isOwnExit) && !hasThrown && !hasTests())
      record({ key: "script", file, name: `all of ${path.basename(file)}`, status: "pass" });
  });
}

/** In the process that starts one child for each file. It adds only the files that fail as a whole. */
function watchFiles() {
  process.env.PAWL_TEST_PARENT = String(process.pid);
  const errors = new Map();
  const note = (data, line) => isFile(data) && record({ key: data.file, file: data.file, unloaded: true, ...line });
  return {
    "test:stderr": ({ file, message }) =>
      errors.set(path.resolve(file), truncate((errors.get(path.resolve(file)) ?? "") + message)),
    "test:dequeue": (data) => note(data, { status: "running" }),
    "test:complete": (data) => note(data, { status: "void" }),
    "test:fail": (data) => note(data, { status: "fail", message: errors.get(data.file) ?? data.details.error.message }),
  };
}

function watchTests(entry) {
  disableNestedProbes();
  const begun = [];
  const reported = [];
  const enclosing = [];
  const ended = new Set();
  const running = new Map();
  let count = 0;
  const place = ({ nesting, file, line, column, name }) => [nesting, file, line, column, name].join();
  const fullName = (names, { nesting, name }) => {
    names.splice(nesting, Infinity, name);
    return names.join(" > ");
  };

  function end(data, status) {
    const { key } = running.get(place(data))?.shift() ?? { key: count++ };
    if (running.get(place(data))?.length === 0) running.delete(place(data));
    ended.add(key);
    const { type, error } = data.details;
    const test = { key, file: entry ?? data.file, name: fullName(reported, data) };
    const isGroup = type === "suite" || isFile(data);
    const isSkipped = [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false);
    if (isGroup && (isSkipped || !error || error.failureType === "subtestsFailed")) record({ key, status: "void" });
    else if (isSkipped) record({ ...test, status: "skip" });
    else record({ ...test, status, unloaded: isGroup, ...(error && failure(error.cause ?? error)) });
  }

  return {
    "test:dequeue": (data) => {
      const test = { key: count++, file: entry ?? data.file, name: fullName(begun, data), status: "running" };
      // A group looks like a test until it ends, so only the innermost one is reported as running.
      const parent = enclosing[data.nesting - 1];
      enclosing[data.nesting] = test;
      if (parent && !ended.has(parent.key)) record({ ...parent, unloaded: true });
      running.set(place(data), [...(running.get(place(data)) ?? []), test]);
      record(test);
      const active = [...running.values()].flat().map(({ name }) => name);
      const innermost = active.filter((name) => !active.some((other) => other.startsWith(`${name} > `)));
      beginCoverage(test.file, innermost);
    },
    "test:start": (data) => fullName(reported, data),
    "test:pass": (data) => end(data, "pass"),
    "test:fail": (data) => end(data, "fail"),
  };
}

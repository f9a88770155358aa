// Records which lines of the files in cover-javascript each test runs, from V8's block counters.
// Runs in every Node process and worker of a test command. src/testing/coverage.ts reads the records.
const fs = require("node:fs");
const { Session } = require("node:inspector");
const Module = require("node:module");
const path = require("node:path");
const vm = require("node:vm");
const { threadId } = require("node:worker_threads");
const { lineMapper } = require("./coverage-lines.cjs");

// Tests may replace these with fakes.
const { openSync, writeSync, readFileSync, readdirSync } = fs;
const { post } = Session.prototype;
const { uptime } = process;

/** Reading the counters may take this long, plus this share of the process's time. Past that, tests share a reading. */
const FREE_SECONDS = 1;
const MAX_TIME_SHARE = 0.1;
const CHILD_INTERVAL_MS = 100;

const session = new Session();
const report = path.join(__dirname, "coverage", `${Date.now()}-${process.pid}-${threadId}.jsonl`);
/** Set in a process that a test started. All that it runs counts for that test's file. */
const parentTestFile = process.env.PAWL_COVERAGE_FILE;
let descriptor;
let linesRun;
/** The tests that ran since the last reading. Undefined until a runner tells of one. */
let tests;
let spentSeconds = 0;
/** V8 has one set of counters, and reading resets it. So if the project measures coverage too, only its readings count. */
let isShared = Boolean(process.env.NODE_V8_COVERAGE);

function write(record) {
  descriptor ??= openSync(report, "a");
  writeSync(descriptor, `${JSON.stringify(record)}\n`);
}

/** A session in the same thread answers at once. */
function ask(method, parameters) {
  let answer;
  post.call(session, method, parameters, (_, result) => {
    answer = result;
  });
  return answer;
}

/** The debugger stays on, because turning it off discards the block counters of every function compiled so far. */
function scriptSource(scriptId) {
  ask("Debugger.enable");
  ask("Debugger.setSkipAllPauses", { skip: true });
  return ask("Debugger.getScriptSource", { scriptId })?.scriptSource;
}

function save(takeScripts) {
  try {
    const owners = tests ?? [{ file: parentTestFile ?? process.argv[1] }];
    for (const found of takeScripts().flatMap((script) => linesRun(script)))
      write({ ...found, tests: owners, killable: parentTestFile !== undefined });
  } catch (error) {
    write({ language: "javascript", problem: `the coverage probe failed: ${error.message}` });
  }
}

function flush() {
  if (isShared) return;
  const started = uptime();
  const scripts = ask("Profiler.takePreciseCoverage")?.result ?? [];
  spentSeconds += uptime() - started;
  save(() => scripts);
}

/** From now on these tests of `file` are running. With no names, a file is loading. The name "" means any test. */
function begin(file, names = []) {
  if (!linesRun || parentTestFile) return;
  if (!tests) write({ language: "javascript" });
  tests ??= [];
  const next = names.map((name) => ({ file, name }));
  const isOverBudget = spentSeconds > FREE_SECONDS + MAX_TIME_SHARE * uptime();
  if (isShared || (isOverBudget && tests.length > 0 && next.length > 0)) tests.push(...next);
  else {
    flush();
    tests = next;
  }
  if (file) process.env.PAWL_COVERAGE_FILE = file;
}

function start(settings) {
  try {
    session.connect();
  } catch {
    // The parent process of `node --test` has no inspector.
    return;
  }
  linesRun = lineMapper(settings, scriptSource);
  if (!isShared) {
    ask("Profiler.enable");
    ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }
  watchOtherSessions();
  if (/\/(vitest|tinypool)\//.test(process.argv[1])) watchVitest();
  else watchJest();
  // A test often kills the server that it started.
  if (parentTestFile) setInterval(flush, CHILD_INTERVAL_MS).unref();
  process.on("exit", () => {
    if (process.env.NODE_V8_COVERAGE) save(takeNodesCoverage);
    flush();
    if (descriptor !== undefined) write({ exited: true });
  });
}

/** c8 and `--experimental-test-coverage` read the files that Node writes, so let Node do the reading. */
function takeNodesCoverage() {
  require("node:v8").takeCoverage();
  const folder = process.env.NODE_V8_COVERAGE;
  return readdirSync(folder)
    .filter((name) => name.startsWith(`coverage-${process.pid}-`) && name.endsWith(`-${threadId}.json`))
    .flatMap((name) => JSON.parse(readFileSync(path.join(folder, name), "utf8")).result);
}

function watchOtherSessions() {
  Session.prototype.post = function (method, ...rest) {
    if (method === "Profiler.startPreciseCoverage") isShared = true;
    if (method !== "Profiler.takePreciseCoverage") return post.call(this, method, ...rest);
    return post.call(this, method, (error, answer) => {
      save(() => answer?.result ?? []);
      tests &&= [];
      rest.findLast((one) => typeof one === "function")?.(error, answer);
    });
  };
}

/** Jest's reporters run in another process, but it tells the test environment of each test. */
function watchJest() {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (!/jest-circus\/(build\/)?runner\.js$/.test(request)) return loaded;
    return (globalConfig, config, environment, runtime, file, ...more) => {
      const handle = environment.handleTestEvent?.bind(environment);
      const titles = (block) => (block.parent ? [...titles(block.parent), block.name] : []);
      environment.handleTestEvent = (event, state) => {
        const { name, test, describeBlock } = event;
        if (name === "test_start" || name === "run_describe_start")
          begin(file, [test?.concurrent ? "" : titles(test ?? describeBlock).join(" > ")]);
        if (name === "teardown") begin(file);
        return handle?.(event, state);
      };
      begin(file);
      return (loaded.default ?? loaded)(globalConfig, config, environment, runtime, file, ...more);
    };
  };
}

/** A Vitest worker keeps its running task in a global object, which exists by the time that it evaluates a module. */
function watchVitest() {
  const watched = new WeakSet();
  const titles = (task) => (task && !task.filepath ? [...titles(task.suite), task.name] : []);
  function watch(state) {
    if (!state || watched.has(state)) return;
    watched.add(state);
    let { current } = state;
    begin(state.filepath);
    const set = (task) => {
      // After a test, its group becomes current again, and what follows still belongs to the test.
      const isReturn = task && current && !current.filepath && task === (current.suite ?? current.file);
      current = task;
      if (!task || task.filepath) return isReturn || begin(state.filepath);
      const name = [task.file?.projectName, ...titles(task)].filter(Boolean).join(" > ");
      if (!isReturn) begin(state.filepath, [task.concurrent ? "" : name]);
    };
    Object.defineProperty(state, "current", { get: () => current, set, enumerable: true, configurable: true });
  }
  for (const method of ["runInThisContext", "runInContext"]) {
    const run = vm[method];
    vm[method] = (code, context, ...rest) => {
      watch(context?.__vitest_worker__ ?? globalThis.__vitest_worker__);
      return run(code, context, ...rest);
    };
  }
}

module.exports = { begin, start };

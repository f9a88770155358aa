// Listens to Mocha's runner, beside whatever reporter the project uses.
const path = require("node:path");
const { beginCoverage, disableNestedProbes, failure, only, record, rewriteArguments } = require("./record.cjs");

exports.attach = (program) => {
  rewriteArguments(/^(-[bwp]|--(bail|watch|parallel))(=|$)/, ["--no-bail", "--no-watch", "--no-parallel"]);
  const Mocha = require(program.replace(/\/(bin|lib\/cli)\/[^/]+$/, ""));
  const { loadFilesAsync } = Mocha.prototype;
  const { run } = Mocha.Runner.prototype;
  let unloaded = 0;

  // Mocha itself gives up at the first file that does not load.
  Mocha.prototype.loadFilesAsync = async function (...options) {
    Mocha.prototype.loadFilesAsync = loadFilesAsync;
    disableNestedProbes();
    record();
    const { files } = this;
    for (const file of files) {
      const whole = { key: file, file: path.resolve(file), unloaded: true };
      record({ ...whole, status: "running" });
      this.files = [file];
      try {
        await loadFilesAsync.apply(this, options);
        record({ ...whole, status: "void" });
      } catch (error) {
        record({ ...whole, status: "fail", ...failure(error) });
        unloaded++;
      }
    }
    this.files = files;
  };

  Mocha.Runner.prototype.run = function (done, ...options) {
    Mocha.Runner.prototype.run = run;
    disableNestedProbes();
    prepare(this.suite);
    listen(this);
    return run.call(this, (failures) => done?.(failures + unloaded), ...options);
  };
};

/** Files are all loaded even when narrowing, since any of them may hold root hooks. */
function prepare(suite) {
  suite.bail(false);
  if (only) suite.tests = suite.tests.filter((test) => only.includes(test.file));
  suite.suites.forEach(prepare);
}

function listen(runner) {
  const keys = new Map();
  const failed = new Set();
  function note(runnable, status, error) {
    const first = runnable.retriedTest?.() ?? runnable;
    if (!keys.has(first)) keys.set(first, keys.size);
    if (failed.has(first)) return;
    if (status === "fail") failed.add(first);
    const name = runnable.titlePath().join(" > ");
    const file = runnable.file ?? runnable.parent?.file ?? process.cwd();
    record({
      key: keys.get(first),
      file,
      name,
      status,
      unloaded: runnable.type !== "test",
      ...(error && failure(error)),
    });
  }
  for (const event of ["suite", "test"])
    runner.on(event, (one) => beginCoverage(one.file, [one.titlePath().join(" > ")]));
  runner.on("test", (test) => note(test, "running"));
  runner.on("pass", (test) => note(test, "pass"));
  runner.on("pending", (test) => note(test, "skip"));
  runner.on("fail", (runnable, error) => {
    // A test whose beforeEach fails has started, and gets no event of its own.
    const test = runnable.type === "hook" && /^"before each"/.test(runnable.title) && runnable.ctx?.currentTest;
    note(test || runnable, "fail", error);
  });
}

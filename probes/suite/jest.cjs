// Both the Jest reporter and the code that adds it to Jest's arguments.
const { disableNestedProbes, only, record, rewriteArguments } = require("./record.cjs");

const UNWANTED = /^(-[bouf]|--(bail|ci|watch(All|-all)?|update-?snapshot|only-?(changed|failures)|last-?commit))(=|$)/i;
const STATUSES = { passed: "pass", failed: "fail" };

module.exports = class Reporter {
  static attach() {
    disableNestedProbes();
    const narrowing = only?.map((file) => file.replace(/[^\w/]/g, ".")) ?? [];
    // Named reporters replace those in the project's configuration.
    const reporters = process.argv.some((word) => word.startsWith("--reporters")) ? [] : ["--reporters=default"];
    rewriteArguments(UNWANTED, [...reporters, `--reporters=${__filename}`, "--bail=0", "--ci=true", ...narrowing]);
  }

  /** The tests started in each file so far. The file's final result replaces them. */
  #started = new Map();
  #count = 0;

  constructor() {
    record();
  }

  // Jest 26 added other names for this hook and for `onTestResult`, but every version calls these.
  onTestStart(test) {
    this.#started.set(idOf(test), []);
    record({ key: idOf(test), file: test.path, unloaded: true, status: "running" });
  }

  onTestCaseStart(test, started) {
    const line = { key: this.#count++, file: test.path, name: nameOf(started), status: "running" };
    this.#started.get(idOf(test))?.push(line);
    record(line);
  }

  onTestCaseResult(test, result) {
    const line = this.#started.get(idOf(test))?.findLast(({ name }) => name === nameOf(result));
    if (line) record({ ...line, ...resultFields(result) });
  }

  onTestResult(test, { testExecError, failureMessage, testResults }) {
    const file = test.path;
    for (const { key } of this.#started.get(idOf(test)) ?? []) record({ key, status: "void" });
    const message = failureMessage?.replace(/^.*Test suite failed to run.*/, "") ?? testExecError?.message;
    record({ key: idOf(test), file, unloaded: true, status: testExecError ? "fail" : "void", message: cause(message) });
    for (const result of testResults)
      record({ key: this.#count++, file, name: nameOf(result), ...resultFields(result) });
  }
};

const idOf = (test) => `${test.context.config.id ?? test.context.config.name} ${test.path}`;
const nameOf = ({ ancestorTitles, title }) => [...ancestorTitles, title].join(" > ");
const resultFields = ({ status, failureMessages }) => ({
  status: STATUSES[status] ?? "skip",
  message: failureMessages[0],
});

/** Jest puts a page of general advice before a syntax error. */
function cause(message) {
  return message?.includes("Jest encountered an unexpected token") ? message.split("Details:").at(-1) : message;
}

// Writes results at once, one JSON line each, so that they survive a crash or a loop that never ends.
const fs = require("node:fs");
const path = require("node:path");

const { openSync, writeSync } = fs;
const { stringify } = JSON;
const cwd = process.cwd();
const report = path.join(__dirname, "reports", `${Date.now()}-${process.pid}.jsonl`);
const KEPT = 2000;
let descriptor;

/** A line replaces the earlier one with its key. With no line, this only shows that a runner started. */
function record(line = {}) {
  descriptor ??= openSync(report, "a");
  const bounded = { ...line, name: truncate(line.name), message: truncate(line.message), stack: truncate(line.stack) };
  writeSync(descriptor, `${stringify({ ...bounded, cwd })}\n`);
}

function truncate(text) {
  return text?.length > 2 * KEPT ? `${text.slice(0, KEPT)}\n…\n${text.slice(-KEPT)}` : text;
}

/** The message and stack of anything thrown, with the values compared if the message leaves them out. */
function failure(error) {
  const { inspect } = require("node:util");
  if (typeof error?.message !== "string") return { message: typeof error === "string" ? error : inspect(error) };
  const show = (value) => inspect(value, { depth: 5, breakLength: 120 });
  const compared = error.expected !== undefined || error.actual !== undefined;
  const isBare = compared && !error.generatedMessage && error.showDiff !== false;
  // Vitest's `diff` is the difference itself, but node:assert's is only the name of a style.
  const diff = error.diff?.includes?.("\n") ? error.diff : undefined;
  const values = diff ?? (isBare ? `expected: ${show(error.expected)}\nactual: ${show(error.actual)}` : "");
  const stack = String(error.stack ?? "");
  // A syntax error's location comes before its name.
  const place = error.name === "SyntaxError" ? stack.slice(0, Math.max(0, stack.indexOf("SyntaxError"))) : "";
  return {
    message: `${place}${error.name ?? "Error"}: ${error.message}\n${values}${causes(error)}`,
    stack: stack.replace(error.message, ""),
  };
}

/** The errors behind this one. `fetch` says only "fetch failed", and names the address in its cause. */
function causes(error, depth = 3) {
  const cause = error.cause ?? error.errors?.[0];
  if (depth === 0 || typeof cause?.message !== "string") return "";
  return `\nCaused by: ${cause.message || cause.code}${causes(cause, depth - 1)}`;
}

/** Keeps the probes out of any runner that the tests themselves start. */
function disableNestedProbes() {
  delete process.env.PAWL_PROBES;
}

/** Takes the flags that match `unwanted` out of the runner's arguments, and adds others before any "--". */
function rewriteArguments(unwanted, added) {
  const { argv } = process;
  const isCount = (index) => /^\d+$/.test(argv[index]) && /^(--bail|-b)$/.test(argv[index - 1]);
  const kept = argv.filter((word, index) => !unwanted.test(word) && !isCount(index));
  kept.splice(kept.includes("--") ? kept.indexOf("--") : kept.length, 0, ...added);
  argv.splice(0, argv.length, ...kept);
}

const onlyList = path.join(__dirname, "only.json");
/** The absolute paths of the test files to run, or undefined for all. */
const only = fs.existsSync(onlyList) ? JSON.parse(fs.readFileSync(onlyList, "utf8")) : undefined;

/** Tells the coverage probe, if it is on, which tests of `file` now run. */
function beginCoverage(file, names) {
  require.cache[path.join(__dirname, "coverage.cjs")]?.exports.begin(file, names);
}

module.exports = { beginCoverage, disableNestedProbes, truncate, failure, only, record, rewriteArguments };

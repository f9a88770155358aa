/** A test, or its set-up or snapshot, by its own name. */
const TEST_FILE = new RegExp(
  [
    /([._-]test|[._]spec|\.(e2e|e2e-spec|cy|test-d))\.[cm]?[jt]sx?$|^test[_-].*\.[cm]?js$/,
    /^(test([_-]?([Uu]tils?|[Hh]elpers?|[Ss]etup))?|setupTests|(jest|vitest)\.setup)\.[cm]?[jt]sx?$/,
    /^(test_.*|tests|conftest)\.py$|_tests?\.py$/,
    /_test\.go$/,
    /^tests?\.rs$|_tests?\.rs$/,
    /(.Tests?|[a-z\d]IT)\.(java|kt|scala|cs|php|swift)$/,
    /^test_.*\.(c|cc|cpp|cxx|rb)$|[_-](unit)?tests?\.(c|cc|cpp|cxx|h|hpp|rb|exs|dart)$|_spec\.rb$/,
    /\.(snap|snapshot|ambr|golden)$/,
  ]
    .map(({ source }) => source)
    .join("|"),
);
/** Folders that hold only tests and what serves them, wherever they lie. */
const TEST_FOLDER =
  /^(tests|__(tests?|mocks|snapshots|fixtures)__|test[_-]?(data|suite|fixtures|helpers?|utils?)|(unit|integration|e2e|functional|acceptance)[_-]?tests?|e2e|cypress)$/i;
/** Names that also serve for a library's public package, as in `django/test/` and `numpy/testing/`. */
const AMBIGUOUS_FOLDER = /^(test|testing|specs?|fixtures)$/i;
/** Folders of the projects in a monorepo. */
const PROJECTS = /^(packages|apps|crates|services|libs|modules|plugins|examples)$/;
/** Maven and Gradle ship all that lies here, whatever it is called. */
const SHIPPED = /(^|\/)src\/main\/(java|kotlin|scala|resources)\//;
/** Most paths have none of these, and need no closer look. */
const HINT = /test|spec|fixtures|mocks|snap|e2e|cy[.p]|ambr|golden|IT\./i;

/** Whether a path is, by convention, a test or a helper, fixture, data file or snapshot of one. */
export function isTestPath(path: string): boolean {
  if (!HINT.test(path)) return false;
  const shipped = path.search(SHIPPED);
  const folders = (shipped < 0 ? path : `${path.slice(0, shipped)}/`).split("/");
  const name = folders.pop() ?? "";
  // Deeper down, a `test.py` is as often a command of that name.
  if (TEST_FILE.test(name) || (name === "test.py" && folders.length <= 1)) return true;
  return folders.some((folder, depth) => {
    if (TEST_FOLDER.test(folder)) return true;
    if (!AMBIGUOUS_FOLDER.test(folder)) return false;
    // A specification is no test.
    if (/^spec/i.test(folder) && /\.(md|rst|adoc)$|^(openapi|swagger)/i.test(name)) return false;
    if (depth === 0 || PROJECTS.test(folders[depth - 2] ?? "")) return true;
    // Among Python's packages, one named `test` is as often public as not.
    return /^test$/i.test(folder) && (folders[depth - 1] === "src" || !/\.pyi?$/.test(name));
  });
}

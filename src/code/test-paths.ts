/** A test by its own name. */
const TEST_FILES = [
  /[._-](test|spec|e2e|cy|test-d)\.[cm]?[jt]sx?$|^test([._-].*)?\.[cm]?[jt]sx?$/i,
  /^(test_.*|.*_tests?|tests|conftest)\.py$/i,
  /_test\.go$/,
  /^tests?\.rs$|_tests?\.rs$/,
  /[a-z\d](Tests?|IT)\.(java|kt|scala|cs|php|swift)$/,
  /^test_.*\.(c|cc|cpp|cxx|rb)$|[_-](unit)?tests?\.(c|cc|cpp|cxx|h|hpp|rb|exs|dart)$|_spec\.rb$/i,
  /\.(snap|snapshot|ambr|golden)$/i,
];

/** Folders that hold only tests and what serves them, wherever they lie. */
const TEST_FOLDER =
  /^(tests|__(tests?|mocks|snapshots|fixtures)__|test[_-]?(data|suite|fixtures)|(unit|integration|e2e|functional|acceptance)[_-]?tests?|e2e|cypress)$/i;
/** Names that also serve for a library's public package, as in `django/test/` and `numpy/testing/`. */
const AMBIGUOUS_FOLDER = /^(test|testing|specs?|fixtures)$/i;
/** Folders of the projects in a monorepo. */
const PROJECTS = /^(packages|apps|crates|services|libs|modules|plugins|examples)$/;

/** Whether a path is, by convention, a test or a helper, fixture, data file or snapshot of one. */
export function isTestPath(path: string): boolean {
  const folders = path.split("/");
  const name = folders.pop() ?? "";
  if (TEST_FILES.some((pattern) => pattern.test(name))) return true;
  return folders.some((folder, depth) => {
    if (TEST_FOLDER.test(folder)) return true;
    if (!AMBIGUOUS_FOLDER.test(folder)) return false;
    if (depth === 0 || PROJECTS.test(folders[depth - 2] ?? "")) return true;
    if (folder.toLowerCase() !== "test") return false;
    // Only Python and Java libraries ship a package named `test`, and Java's lie under `main`.
    return !/\.pyi?$/.test(name) && !folders.slice(0, depth).includes("main");
  });
}

import { findLanguage, isCodePath } from "./table.ts";

/** Tests in languages that have no `Language`, and snapshots. */
const OTHER_TEST_FILE =
  /(.Tests?|[a-z\d]IT)\.(kt|scala|cs|php|swift)$|^test_.*\.rb$|_(tests?|spec)\.(rb|exs|dart)$|\.(snap|snapshot|ambr|golden)$/;
/** A file or folder of helpers for tests. */
const TEST_SUPPORT =
  /(^|\/)(test(ing)?[_.-]?(utils?|helpers?|support|setup|lib)|setup[_.-]?tests?|(jest|vitest|mocha)[.-]setup)(\/|\.\w+$)/i;
/** Applies only to files that are not code. */
const TEST_DATA = /^(?!.*\.(md|rst)$)(.*[/._-])?(expected|golden|fixtures?|test[_-]?cases)[/._-]|(^|\/)cases\.\w+$/i;
/** Folders that hold only tests and their helpers and data, at any depth. */
const TEST_FOLDER =
  /^(tests|__(tests?|mocks|snapshots|fixtures)__|test[_-]?(data|suite|fixtures)|(unit|integration|e2e|functional|acceptance)[_-]?tests?|e2e|cypress)$/i;
/** Names that may also be a library's public package, as in `django/test/` and `numpy/testing/`. */
const AMBIGUOUS_FOLDER = /^(test|testing|specs?|fixtures)$/i;
/** Folders that hold the projects of a monorepo. */
const PROJECTS = /^(packages|apps|crates|services|libs|modules|plugins|examples)$/;
/** Maven and Gradle ship everything in these folders, whatever it is called. */
const SHIPPED = /(^|\/)src\/main\/(java|kotlin|scala|resources)\//;
/** A quick filter: most paths contain none of these words. */
const HINT = /test|spec|fixture|mocks|snap|e2e|cypress|setup|expected|golden|cases/i;

/** Whether a path is, by convention, a test or a test's helper, fixture, data or snapshot. */
export function isTestPath(path: string): boolean {
  const name = path.slice(path.lastIndexOf("/") + 1);
  if ((findLanguage(name)?.testFile ?? OTHER_TEST_FILE).test(name)) return !SHIPPED.test(path) || inTestFolder(path);
  if (!HINT.test(path)) return false;
  // Deeper down, a `test.py` is as often a command of that name.
  if (/^([^/]+\/)?test\.py$/.test(path) || inTestFolder(path)) return true;
  return !SHIPPED.test(path) && (TEST_SUPPORT.test(path) || (!isCodePath(name) && TEST_DATA.test(path)));
}

function inTestFolder(path: string): boolean {
  const shipped = path.search(SHIPPED);
  const folders = (shipped < 0 ? path : `${path.slice(0, shipped)}/`).split("/");
  const name = folders.pop() ?? "";
  return folders.some((folder, depth) => {
    if (TEST_FOLDER.test(folder)) return true;
    if (!AMBIGUOUS_FOLDER.test(folder)) return false;
    // A written specification is not a test.
    if (/^spec/i.test(folder) && /\.(md|rst|adoc)$|^(openapi|swagger)/i.test(name)) return false;
    if (depth === 0 || PROJECTS.test(folders[depth - 2] ?? "")) return true;
    // A Python package named `test` is public as often as not.
    return /^test$/i.test(folder) && (folders[depth - 1] === "src" || !/\.pyi?$/.test(name));
  });
}

import picomatch from "picomatch";
import type { TestResult } from "../core/tests.ts";

/** The tests that `pattern` means: an id, a name, a group, a file, a folder, `file::name`, or a glob of these. */
export function matchTests(tests: TestResult[], pattern: string): TestResult[] {
  const wanted = pattern.trim().replace(/^\.\//, "").replace(/\/$/, "");
  if (wanted === "") return [];
  const labels = ({ id, name, file }: TestResult): string[] => [id, name, ...(file ? [`${file}::${name}`] : [])];
  const [file = "", ...inFile] = wanted.split("::");
  // From the strictest to the loosest. The first that finds any test wins.
  const matchers: ((test: TestResult) => boolean)[] = [
    (test) => labels(test).some((label) => isWithinGroup(wanted, label)) || (test.file !== undefined && wanted === "."),
    (test) => suffixes(test.name).some((suffix) => isWithinGroup(wanted, suffix)),
    (test) =>
      `/${test.file}`.endsWith(`/${file}`) &&
      (inFile.length === 0 ||
        !!test.unloaded ||
        suffixes(test.name).some((end) => isWithinGroup(inFile.join("::"), end))),
    (test) => wanted.includes("*") && labels(test).some((label) => matchesWildcards(wanted, label)) && !isPath(wanted),
    (test) => !!test.file && picomatch.isMatch(test.file, wanted, { dot: true, basename: !wanted.includes("/") }),
  ];
  for (const matcher of matchers) {
    const found = tests.filter(matcher);
    if (found.length > 0) return found;
  }
  return [];
}

/** The tests that a task mentions, by file or by a name distinctive enough not to be ordinary prose. */
export function namedIn(task: string, tests: TestResult[]): TestResult[] {
  const text = task.toLowerCase().replace(/\s+/g, " ");
  const byName = tests.filter(
    ({ name, unloaded }) => !unloaded && nameVariants(name).some((one) => isNamed(text, one)),
  );
  const files = [...new Set(tests.map(({ file }) => file ?? ""))].filter((file) => /\.\w+$/.test(file));
  const byPath = files.filter((file) => mentions(text, file.toLowerCase()));
  // "a/util.test.js" does not name b/util.test.js, but "util.test.js" names both.
  const byEnd = files.filter((file) => suffixes(file.toLowerCase()).some((end) => mentions(text, end, /[\w./-]/)));
  // "test_mean in test_stats.py" names one test, not the file.
  const whole = new Set([...byPath, ...byEnd].filter((file) => !byName.some((test) => test.file === file)));
  const named = new Set(byName);
  return tests.filter((test) => named.has(test) || whole.has(test.file ?? ""));
}

function isPath(glob: string): boolean {
  return glob.includes("/") && !glob.includes("::");
}

function isWithinGroup(group: string, label: string): boolean {
  return label.startsWith(group) && /^($|::| > |\/|\[| #\d+$)/.test(label.slice(group.length));
}

/** For `a > b > c`: itself, `b > c` and `c`. */
function suffixes(name: string): string[] {
  return [
    name,
    ...[...name.matchAll(/::| > |\/|(?<=\w)\.(?=test)/g)].map((cut) => name.slice(cut.index + cut[0].length)),
  ];
}

/** Not a path glob: in a test's name, `*` also matches slashes, and brackets are literal. */
function matchesWildcards(glob: string, label: string): boolean {
  const [first = "", ...rest] = glob.split("*");
  const last = rest.pop() ?? "";
  let at = label.startsWith(first) ? first.length : -1;
  for (const part of rest) {
    const found = at < 0 ? -1 : label.indexOf(part, at);
    at = found < 0 ? -1 : found + part.length;
  }
  return at >= 0 && label.endsWith(last) && label.length - last.length >= at;
}

function nameVariants(name: string): string[] {
  const plain = name.replace(/\[[^[]*\]$/, "");
  const goParent = /^Test\w+(?=\/)/.exec(name) ?? [];
  return [name, name.replaceAll(" > ", " "), ...plain.split(/::| > |(?<=\w)\.(?=test)/).slice(-1), ...goParent];
}

function isNamed(text: string, name: string): boolean {
  const lower = name.toLowerCase().trim().replace(/\s+/g, " ");
  if (lower === "" || !text.includes(lower)) return false;
  const isTestIdentifier = /^(test_|[tT]est[A-Z\d])\w+$|^\w+(_\w+){2}|::|^[a-z]+([A-Z][a-z\d]+){3}/.test(
    name.slice(0, 80),
  );
  if (isTestIdentifier || lower.split(" ").length >= 3) return mentions(text, lower);
  const quoted = ['"', "'", "`"].map((quote) => quote + lower + quote);
  const called = quoted.flatMap((words) => [`test ${words}`, `${words} test`]);
  // A single word in quotes is as likely to be the function under test.
  return [...(lower.includes(" ") ? quoted : called), `the ${lower} test`].some((words) => mentions(text, words));
}

/** Whether `words` occur in `text` on their own, not as part of a longer name. */
function mentions(text: string, words: string, joined = /[\w-]/): boolean {
  for (let at = text.indexOf(words); at >= 0; at = text.indexOf(words, at + 1)) {
    if (!joined.test(text[at - 1] ?? "") && !/[\w-]/.test(text[at + words.length] ?? "")) return true;
  }
  return false;
}

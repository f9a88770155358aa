// Tells failures that come from the environment apart from bugs, so that no model is asked to fix them.
import fs from "node:fs";
import path from "node:path";
import type { Need, SuiteRun, TestResult } from "../core/tests.ts";
import { listed, printable } from "../core/text.ts";
import { isProse } from "../languages/prose.ts";
import { ProjectFiles, parentOf, upwards } from "./project.ts";
import { RUNNERS, runnersIn } from "./runners/table.ts";

interface Failure {
  test: TestResult;
  text: string;
  /** The files that the tests saw. */
  project: ProjectFiles;
  /** The user's own folder, which also has the ignored files. */
  checkout: ProjectFiles;
  cwd: string;
}

/** What shells and make print when a program is missing. Each runner adds its own messages. */
const NOT_INSTALLED = [
  /^\S{0,200}(sh|env|make(\[\d+\])?): .{0,300}(not found|No such file or directory|Permission denied|No such file)$/i,
  /^\S{0,200}: (line )?\d+: .{0,200}: (command )?not found$/,
  /^make(\[\d+\])?: \*\*\* No (rule to make target .test|targets specified)/,
  ...RUNNERS.flatMap(({ notInstalled }) => notInstalled ?? []),
];
const FAILED_ASSERTION = /Assertion\w*Error|expect\(received\)|ComparisonFailure/;
const CODE_ERROR =
  /assert|expect|\b(Reference|Syntax|Indentation|Type|Name|Attribute|Import|ModuleNotFound|Key|Index|Range)Error\b|Cannot find|not ?implemented|todo|undefined/i;
const REFUSED = /ECONNREFUSED|connection refused|Connection to \S+ refused|Connect call failed|connect to .*server/i;
const LOOPBACK_PORT = /(?:localhost|127\.0\.0\.1|::1|0\.0\.0\.0)["')\]]*(?::|, ?(?:port[ =])?| port )(\d{2,5})\b/;
const STARTS_SERVER = /\.listen\(|\b(create|start|run|make|new)\w*server|HTTPServer|serve_forever|\.bind\(\(/i;
const OFFLINE =
  /\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH|UnknownHostException)\b|network is unreachable|name resolution|Name or service not known|Could not resolve host|dial tcp: lookup/i;
const READ_ONLY = /(?:EROFS|read-only file system)[^'"\n]*['"](\/[^'"\n]+)|(\/[^\s:'"]+)['"]?: read-only file system/i;
const SAYS_ABSENT =
  /^.*\b(missing|cannot find|not found|no such file|no module|failed to resolve|does(n't| not) exist)\b.*/gim;
/** Text in quotes, a word with a dot or slash, or the word after "missing". */
const PATH_LIKE = /(?<=['"])[^'"\n\0]{1,500}(?=['"])|[\w@./-]{0,300}[./][\w-]+|(?<=missing )\w+/gi;
const ABSENT_PATH =
  /(?:Cannot find module|no such file or directory[,:](?: \w+)?|exist at) ['"]?(\/[^'"\n\0]{1,500})|(?<!\S)(\/[^\s:'"\0]{1,500}):? \(?no such file/i;
const NO_PROGRAM =
  /spawn(?:Sync)? ([\w.+-]+) ENOENT|: ([\w.+-]+): (?:command )?not found|(?:exec: |Cannot run program )"([\w.+-]+)"|FileNotFoundError: .*: '([\w+-]+)'$/m;
const NO_MODULE =
  /No module named '(\w+)|(?:Cannot find (?:module|package)|resolve import) ['"]((?:@[\w.-]+\/)?\w[\w.-]*)/;
const UNSET =
  /\b(?:environment variable|env var)\W+([A-Z][A-Z\d_]{2,})\b|\b([A-Z][A-Z\d]*_[A-Z\d_]+)\W+(?:environment variable|is not set|must be set)|environ\[["']([A-Z\d_]+)["']\][\s\S]*KeyError/;
const MAX_SEARCHED_FILES = 5000;
const DEPENDENCY_LISTS = /^(package\.json|pyproject\.toml|setup\.(py|cfg)|Pipfile|.*requirements.*\.txt)$/;

/** The line of `output` that says that a tool is missing. */
export function missingTool(output: string): string | undefined {
  const lines = printable(output).split("\n");
  const line = lines.find((one) => NOT_INSTALLED.some((pattern) => pattern.test(one)));
  return line?.trim().slice(0, 600);
}

/** Why the test command could not run at all, when that is a fault of the machine and not of the code. */
export function couldNotStart(run: SuiteRun): string | undefined {
  if (run.timedOut || run.tests.some((test) => run.perTest && !test.unloaded)) return undefined;
  const cause = missingTool(run.output);
  // A script that passes may mention a missing tool, but `runner || true` has still run nothing.
  const namesRunner = cause?.split(/[^\w.]+/).some((word) => runnersIn([`${word} test`, `${word} --test`]).length > 0);
  if (run.exitCode === 0) return namesRunner ? cause : undefined;
  return cause ?? (run.exitCode === 127 ? "A command was not found (exit code 127)." : undefined);
}

/** The run's tests, with `needs` set on those that fail because something is missing. `root` is the user's checkout. */
export function withNeeds(run: SuiteRun, project: ProjectFiles, root: string, cwd: string): TestResult[] {
  const checkout = new ProjectFiles({ ...project.site, dir: root, root });
  return run.tests.map((test) => {
    if (test.status !== "fail" || test.timedOut) return test;
    const message = run.perTest ? (test.message ?? "") : printable(run.output).replaceAll(`${project.site.root}/`, "");
    const failure = { test, text: message.replace(/^\s*assert .*/gm, ""), project, checkout, cwd };
    // The values in a failed assertion may quote any error.
    const finders = FAILED_ASSERTION.test(message) ? [variable] : [server, variable, file, program, module, machine];
    const needs = finders.reduce<Need | undefined>((found, find) => found ?? find(failure), undefined);
    return needs ? { ...test, needs } : test;
  });
}

/** "a, b need a server on port 5432; c needs the variable TOKEN". */
export function describeNeeds(tests: readonly TestResult[]): string {
  const groups = new Map<string, Set<string>>();
  for (const { name, needs } of tests) {
    const need = needs && `${needs.what} ${needs.name}`.trim();
    if (need) groups.set(need, (groups.get(need) ?? new Set()).add(name));
  }
  const sentences = [...groups].map(
    ([need, names]) => `${listed([...names], 3)} need${names.size > 1 ? "" : "s"} ${need}`,
  );
  return sentences.slice(0, 5).join("; ");
}

/** Whether no test passes, and all fail with one error that does not look like a bug. */
export function failAlike({ tests }: SuiteRun, project: ProjectFiles): boolean {
  const run = tests.filter((test) => test.status !== "skip");
  const errors = new Set(run.map(({ message = "" }) => message.trim().split("\n").at(-1)));
  const isSuspect = ({ status, message = "" }: TestResult): boolean => status === "fail" && !CODE_ERROR.test(message);
  if (errors.size !== 1 || !run.every(isSuspect)) return false;
  const files = new Set(run.map((test) => test.file));
  return files.size > 2 || (run.every((test) => test.unloaded) && guessNeed(project) !== undefined);
}

/** For failures that name no cause: the withheld variables that the project mentions. Keys are never guessed. */
export function guessNeed(project: ProjectFiles): Need | undefined {
  const files = project.files().filter((file) => !isProse(file) && !/lock/.test(path.basename(file)));
  const names = files.slice(0, MAX_SEARCHED_FILES).flatMap((file) => withheldVariables(project.read(file), project));
  const env = [...new Set(names)].filter((name) => name.includes("_") && !/KEY|TOKEN|SECRET|PASS|AUTH/.test(name));
  return env.length > 0 ? { what: "perhaps the variable", name: listed(env), grant: { env } } : undefined;
}

/** The variables in `text` that the user's shell has, and that commands are not given. */
function withheldVariables(text: string, { site }: ProjectFiles): string[] {
  return variableNames(text).filter((name) => process.env[name] && !(name in site.env));
}

function variableNames(text: string): string[] {
  // Pydantic names a missing setting in lower case.
  const names = text.match(/\b[A-Z][A-Z\d_]{2,}\b|^\w+(?=\n +[Ff]ield required)/gm) ?? [];
  return [...new Set(names.map((name) => name.toUpperCase()))].filter((name) => !/^(OLD)?PWD$/.test(name));
}

function server({ test, text, project }: Failure): Need | undefined {
  const [, socket] = /(?:on socket "|connect ENOENT |dial unix )(\/[^\s":]+)/.exec(text) ?? [];
  if (socket && fs.existsSync(socket))
    return { what: "the socket", name: socket, grant: { write: [parentOf(socket)] } };
  if (!REFUSED.test(text)) return undefined;
  const port = Number(LOOPBACK_PORT.exec(text)?.[1]);
  const isUp = isListening(port);
  // A test that starts its own server may have found a bug in it.
  if (!isUp && STARTS_SERVER.test(project.read(test.file ?? ""))) return undefined;
  const advice = isUp ? undefined : "Start that server, or list it under `services` in pawl.toml.";
  if (port) return { what: "a server on port", name: String(port), grant: { ports: [port] }, advice };
  return {
    what: "a server",
    name: "",
    advice: "Start it, and add its port to `ports` under [sandbox] in your config.",
  };
}

/** Asks the kernel, since connecting could disturb the server. Linux only. */
function isListening(port: number): boolean {
  const entry = new RegExp(`:${port.toString(16).toUpperCase().padStart(4, "0")} \\S+ 0A `);
  const tables = ["/proc/net/tcp", "/proc/net/tcp6"].filter((table) => fs.existsSync(table));
  return tables.some((table) => entry.test(fs.readFileSync(table, "latin1")));
}

function variable({ test, text, project, checkout, cwd }: Failure): Need | undefined {
  const lines = (test.trace ?? []).slice(0, 3).map(({ path, line }) => project.read(path).split("\n")[line - 1] ?? "");
  const reads = lines.filter((line) => /\b(env|environ|getenv)\b/i.test(line));
  const saysMissing = !FAILED_ASSERTION.test(text) && /\benv|variable|KeyError|\bset\b|required|missing/i.test(text);
  const clues = [saysMissing ? text : "", ...reads].join("\n");
  const env = withheldVariables(clues, project);
  if (env[0]) return { what: "the variable", name: env[0], grant: { env } };

  const files = upwards(cwd).flatMap((folder) => checkout.names(folder).map((name) => path.join(folder, name)));
  for (const dotenv of files.filter((name) => /(^|\/)\.env(\.|$)/.test(name) && !project.has(name))) {
    const name = variableNames(clues).find((one) =>
      new RegExp(`^(export )?${one} *=`, "m").test(checkout.read(dotenv)),
    );
    if (name) return { what: "the variable", name, grant: { read: [dotenv] } };
  }
  const name = saysMissing ? firstGroup(UNSET, text) : undefined;
  if (!name || name in project.site.env) return undefined;
  return { what: "the variable", name, grant: { env: [name] }, advice: `Set ${name} in your shell.` };
}

/** A file that the user has and the tests could not see, or could not write. */
function file({ test, text, project, checkout, cwd }: Failure): Need | undefined {
  const locked = firstGroup(READ_ONLY, text);
  if (locked) return { what: "to write", name: locked, grant: { write: [nearestExisting(path.dirname(locked))] } };
  const name = firstGroup(ABSENT_PATH, text);
  if (name && fs.existsSync(name)) return { what: "the file", name, grant: { read: [name] } };

  const words = text.match(SAYS_ABSENT)?.slice(0, 20).join("\n").match(PATH_LIKE)?.slice(0, 50) ?? [];
  const ignored = [parentOf(test.file ?? ""), cwd, "", "src"]
    .flatMap((folder) =>
      words.flatMap((word) =>
        [word, `${word}.js`, `${word.replaceAll(".", "/")}.py`].map((one) => path.join(folder, one)),
      ),
    )
    .find((one) => checkout.has(one) && !project.has(one) && !/node_modules|site-packages|vendor\//.test(one));
  const advice = "If it is built, name the build command as `setup` in pawl.toml instead.";
  return ignored ? { what: "the ignored path", name: ignored, grant: { read: [ignored] }, advice } : undefined;
}

function program({ text }: Failure): Need | undefined {
  const name = firstGroup(NO_PROGRAM, text);
  if (!name) return undefined;
  const folder = process.env.PATH?.split(":").find((one) => one && fs.existsSync(path.join(one, name)));
  if (folder)
    return { what: "the program", name, grant: { read: [path.dirname(fs.realpathSync(`${folder}/${name}`))] } };
  // Python says the same of a missing program as of a missing file.
  const mayBeFile = text.includes("FileNotFoundError") && !/subprocess|Popen|check_(output|call)/.test(text);
  return mayBeFile ? undefined : { what: "the program", name, advice: `Install ${name}.` };
}

/** A package that a manifest lists. Any other missing module may be one that the author should write. */
function module({ test, text, project, cwd }: Failure): Need | undefined {
  const name = firstGroup(NO_MODULE, text);
  const isOwn = (one: string): boolean => one.split("/").some((part) => part === name || part === `${name}.py`);
  if (!name || project.files().some((one) => one.endsWith(".py") && isOwn(one))) return undefined;
  const spelling = name.replace(/[._-]/g, "[._-]");
  const declared = new RegExp(
    `(?<!name"? *[:=] *)(^|["'])(py(thon)?-?)?${spelling}(-binary)?(["'\\s\\[<>=~;]|$)`,
    "im",
  );
  const folders = new Set([...upwards(parentOf(test.file ?? "")), ...upwards(cwd)]);
  const lists = [...folders].flatMap((folder) =>
    project.names(folder).flatMap((one) => (DEPENDENCY_LISTS.test(one) ? project.read(folder, one) : [])),
  );
  const advice = "Install the project's dependencies.";
  return lists.some((list) => declared.test(list)) ? { what: "the package", name, advice } : undefined;
}

function machine({ text }: Failure): Need | undefined {
  if (OFFLINE.test(text)) {
    const advice = "The sandbox is offline, unless you grant the network.";
    return { what: "access to the", name: "network", grant: { network: true }, advice };
  }
  const [limit] = /\b(ENOSPC|EMFILE)\b|no space left on device|too many open files/i.exec(text) ?? [];
  return limit ? { what: "more of this machine:", name: limit, advice: "Free some, or raise the limit." } : undefined;
}

function firstGroup(pattern: RegExp, text: string): string | undefined {
  return pattern.exec(text)?.slice(1).find(Boolean);
}

function nearestExisting(folder: string): string {
  return fs.existsSync(folder) ? folder : nearestExisting(path.dirname(folder));
}

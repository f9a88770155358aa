// Installs the dependencies that a change adds, with the project's own package manager, into a private layer.
import path from "node:path";
import type { CommandResult } from "../core/site.ts";
import { clip, decodeUtf8, redacted, shellQuote } from "../core/text.ts";
import type { TreeEdit, TreeId } from "../core/trees.ts";
import { parentFolders } from "./disk.ts";
import { TEST_DATA } from "./exclusions.ts";
import {
  CARGO_TOML,
  type Dependency,
  GO_MOD,
  type ManifestFormat,
  PACKAGE_JSON,
  PYPROJECT,
  REQUIREMENTS,
} from "./manifests.ts";
import type { Store } from "./store.ts";

export interface Installation {
  /** The packages that the change adds, or of which it wants another version. */
  packages: string[];
  /** What the user runs to get them. */
  commands: string[];
  /** Lock files, as the package manager left them. */
  locks: Map<string, TreeEdit>;
  problem?: InstallProblem;
}

/** Why nothing was installed. `failed` is for the author to fix, and the others are for the user. */
export type InstallProblem = { kind: "unnamed" | "unsupported" | "failed"; text: string };

/** Runs commands on `tree` with the network. Returns the first failure, or else the tree that they left. */
export type RunInstaller = (
  tree: TreeId,
  commands: { command: string; cwd: string }[],
) => Promise<CommandResult | TreeId>;

interface PackageManager {
  formats: ManifestFormat[];
  /** The file that marks the folder in which it runs. The first that is found decides; a last resort has none. */
  lock?: string;
  /** No command may run a package's own code. */
  install(added: Dependency[]): string;
  forUser: string;
}

const specs = (added: Dependency[]): string => added.map(({ spec }) => shellQuote(spec)).join(" ");
const NPM = "npm install --ignore-scripts --no-audit --no-fund --cache /tmp/npm";
const MANAGERS: PackageManager[] = [
  {
    formats: [PACKAGE_JSON],
    lock: "pnpm-lock.yaml",
    install: () => "pnpm install --ignore-scripts --no-frozen-lockfile --store-dir /tmp/pnpm",
    forUser: "pnpm install",
  },
  {
    formats: [PACKAGE_JSON],
    lock: "yarn.lock",
    install: () =>
      "case $(yarn -v) in 1.*) yarn install --ignore-scripts --non-interactive --cache-folder /tmp/yarn;; " +
      "*) YARN_ENABLE_IMMUTABLE_INSTALLS=0 yarn install --mode=skip-build;; esac",
    forUser: "yarn install",
  },
  { formats: [PACKAGE_JSON], lock: "package-lock.json", install: () => NPM, forUser: "npm install" },
  { formats: [PACKAGE_JSON], install: () => `${NPM} --no-package-lock`, forUser: "npm install" },
  {
    formats: [PYPROJECT],
    lock: "uv.lock",
    install: (added) =>
      `uv sync --inexact --no-cache --no-install-workspace --no-build ${added.flatMap(uvFlags).join(" ")}`,
    forUser: "uv sync",
  },
  {
    formats: [PYPROJECT],
    lock: "poetry.lock",
    // Poetry 2 keeps locked versions by default, and no longer has the flag.
    install: () =>
      "(poetry lock -n --no-cache --no-update 2>/dev/null || poetry lock -n --no-cache) && " +
      "POETRY_INSTALLER_ONLY_BINARY=:all: poetry install -n --no-cache --no-root",
    forUser: "poetry install",
  },
  {
    formats: [PYPROJECT, REQUIREMENTS],
    install: (added) =>
      added.length === 0
        ? ":"
        : `set -- --only-binary :all: ${specs(added)}; ` +
          '[ "$VIRTUAL_ENV$CONDA_PREFIX" ] || export PIP_USER=1 PIP_BREAK_SYSTEM_PACKAGES=1; ' +
          'if python3 -m pip -V >/dev/null; then python3 -m pip install --no-cache-dir "$@"; else uv pip install -n "$@"; fi',
    forUser: "pip install",
  },
  {
    formats: [GO_MOD],
    install: (added) => (added.length ? `go get ${specs(added)}` : ":"),
    forUser: "go mod download",
  },
  { formats: [CARGO_TOML], install: () => "cargo fetch", forUser: "cargo fetch" },
];
export const LOCK_FILE = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|(yarn|uv|poetry|Cargo)\.lock|go\.sum)$/;

/**
 * Installs what `tree` needs beyond `base`, the user's files. `isAllowed` is asked about each new package.
 * The result has no commands if the dependencies are the same.
 */
export async function install(
  store: Store,
  { base, tree }: { base: TreeId; tree: TreeId },
  isAllowed: (name: string) => boolean,
  run: RunInstaller | undefined,
): Promise<Installation> {
  const files = await store.byPath(base);
  const result: Installation = { packages: [], commands: [], locks: new Map() };
  const stop = (kind: InstallProblem["kind"], text: string): Installation => ({ ...result, problem: { kind, text } });
  const edits = new Map<string, TreeEdit>();
  const jobs = new Map<string, { manager: PackageManager; cwd: string; added: Dependency[] }>();
  const unnamed: string[] = [];
  for (const file of await editedManifests(store, base, tree)) {
    const { manager, format, cwd } = findManager(file, files);
    const [original, edited] = [await readManifest(store, base, file), await readManifest(store, tree, file)];
    let [before, after]: Dependency[][] = [];
    try {
      [before, after] = [format.dependencies(original), format.dependencies(edited)];
    } catch {
      // A malformed manifest is for the tests to find, and may be what the task is about.
      continue;
    }
    const added = after.filter((one) => !before.some((old) => old.spec === one.spec && old.section === one.section));
    if (added.length === 0 && after.length === before.length) continue;
    for (const { name, source } of added) {
      const isKnown = source === "workspace" || before.some((old) => old.name === name) || isAllowed(name);
      if (source === "other" || !isKnown) unnamed.push(name);
    }
    result.packages.push(...added.map(({ name }) => name));
    if (format.carryOver) edits.set(file, Buffer.from(format.carryOver(original, edited)));
    const key = `${manager.forUser} ${cwd}`;
    jobs.set(key, { manager, cwd, added: [...(jobs.get(key)?.added ?? []), ...added] });
  }
  if (jobs.size === 0) return result;
  result.commands = [...jobs.values()].map(
    ({ manager: { forUser }, cwd, added }) =>
      `${cwd && `cd ${shellQuote(cwd)} && `}${forUser}${forUser === "pip install" ? ` ${specs(added)}` : ""}`,
  );
  if (unnamed.length > 0) return stop("unnamed", unnamed.join(", "));
  if (!run) return result.packages.length > 0 ? stop("unsupported", result.packages.join(", ")) : result;

  const input = await store.withEdits(base, edits);
  const commands = [...jobs.values()].map(({ manager, cwd, added }) => ({ command: manager.install(added), cwd }));
  const left = await run(input, commands);
  // A registry's address may contain a password.
  if (typeof left !== "string")
    return stop("failed", clip(redacted(left.output.replace(/(https?:)?\/\/\S+/g, "<url>")), 3000));
  for (const { path: file, before, after } of await store.changes(input, left)) {
    if (LOCK_FILE.test(file) && (before || file.endsWith("go.sum"))) result.locks.set(file, after);
    if (path.basename(file) === "go.mod") result.locks.set(file, await withIndirect(store, tree, left, file));
  }
  return result;
}

/** The manifests that differ, without test data. A new one counts only if it can be installed on its own. */
export async function editedManifests(store: Store, base: TreeId, tree: TreeId): Promise<string[]> {
  const [before, after] = await Promise.all([store.byPath(base), store.byPath(tree)]);
  const isEdited = (file: string): boolean => before.get(file)?.blob !== after.get(file)?.blob && !TEST_DATA.test(file);
  return [...after.keys()].filter(
    (file) => isEdited(file) && isManifest(file) && (before.has(file) || /\.(json|txt)$/.test(file)),
  );
}

export function isManifest(file: string): boolean {
  return MANAGERS.some(({ formats }) => formats.some((format) => format.file.test(path.basename(file))));
}

/** Whether the task has the package's name as a word of its own, and not as in "add a slug" or "add slug()". */
export function namesPackage(task: string, name: string): boolean {
  const word = name.replace(/^(@types|github\.com)\//, "").replace(/[^a-z\d@/]+/gi, "[-_.]");
  return new RegExp(`(?<!\\ban? |[\\w@.-])(?<!(?<!\\.com)/)${word}(?![\\w(/-]|\\.\\w)`, "i").test(task);
}

/** uv installs an optional dependency only if its group or extra is named. */
function uvFlags({ section }: Dependency): string[] {
  const [, table, name] = /(optional-dependencies|dependency-groups)\.(.+)/.exec(section) ?? [];
  return name ? [table === "dependency-groups" ? "--group" : "--extra", shellQuote(name)] : [];
}

function findManager(
  file: string,
  files: ReadonlyMap<string, unknown>,
): { manager: PackageManager; cwd: string; format: ManifestFormat } {
  const matches = (format: ManifestFormat): boolean => format.file.test(path.basename(file));
  const folders = ["", ...parentFolders(file)].reverse();
  const candidates = MANAGERS.filter(({ formats }) => formats.some(matches));
  const locked = folders.flatMap((cwd) =>
    candidates.filter(({ lock }) => lock && files.has(path.join(cwd, lock))).map((manager) => ({ manager, cwd })),
  );
  const { manager = candidates.at(-1) as PackageManager, cwd = folders[0] ?? "" } = locked[0] ?? {};
  return { manager, cwd, format: manager.formats.find(matches) as ManifestFormat };
}

async function readManifest(store: Store, tree: TreeId, file: string): Promise<string> {
  return decodeUtf8(await store.read(tree, file));
}

/** The author's go.mod, with the modules that `go get` added to the user's, and the versions that it raised. */
async function withIndirect(store: Store, tree: TreeId, installed: TreeId, file: string): Promise<Buffer> {
  const requirement = /(?<=^(?:require |\t))(\S+) (v\S+)(?=$| \/\/)/gm;
  const resolved = [...(await readManifest(store, installed, file)).matchAll(requirement)];
  const lines = new Map(resolved.map(([line, name]) => [name, line]));
  const edited = (await readManifest(store, tree, file)).replace(requirement, (line, name) => lines.get(name) ?? line);
  const missing = [...lines.values()].filter((line) => !edited.includes(line));
  return Buffer.from(edited + missing.map((line) => `require ${line} // indirect\n`).join(""));
}

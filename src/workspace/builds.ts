// Finds the builds that a project's tests depend on, and runs each once for each version of its inputs.
import fs from "node:fs";
import path from "node:path";
import { sha256 } from "../core/digest.ts";
import type { CommandResult } from "../core/site.ts";
import { decodeUtf8 } from "../core/text.ts";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { listFolder, readText, writeWhole } from "../os/files.ts";
import { containingFolders, lstat } from "./disk.ts";
import { type BlobSource, EMPTY_TREE } from "./objects.ts";
import type { Store } from "./store.ts";

interface BuildStep {
  command: string;
  /** Relative to the root. */
  cwd: string;
  isInput(file: string): boolean;
  /** The user gave it as `setup`, so nothing is known of what it reads or writes. */
  isCustom?: boolean;
  /** It rebuilds the compiled extensions. */
  buildsNative?: boolean;
}

interface Package {
  folder: string;
  name: string;
  scripts: Record<string, unknown>;
  needs: string[];
  /** The untracked folders in which its entry points are, such as `dist`. */
  outputs: string[];
}

export type Outputs = ReadonlyMap<string, TreeEntry>;

export interface Build {
  outputs: Outputs;
  /** The steps that failed, with a digest of their inputs. */
  failures: (CommandResult & { step: BuildStep; inputs: string })[];
}

/** Runs a step on the tree plus earlier outputs. `isComplete` is false if it also wrote to installed packages. */
export type RunStep = (
  step: BuildStep,
  outputs: Outputs,
) => Promise<CommandResult & { written: Map<string, BlobSource>; isComplete: boolean }>;

export const NATIVE_SOURCE = /\.(c|cc|cpp|cxx|h|hh|hpp|pyx|pxd|pxi|f90|rs)$/i;
const PROSE = /^(docs?\/.*|[^/]*)\.(md|rst)$/i;
const OUTPUT_FOLDERS = ["dist", "build", "lib", "out", "esm", "cjs"];
const TEST_FILES = ["*test*.*[jt]s", "*test*.[jt]sx", "*spec*.*[jt]s"];
const TEST_FILE = /(^|\/)(__)?(tests?|specs?)(__)?\/|[._-](test|spec)\.[^/]+$/;

/** A step's outputs are stored under a digest of its inputs. */
export class Builder {
  /** A failure may be temporary, so it is not stored for later runs. */
  readonly #failed = new Map<string, { outputs: TreeId; failure: Build["failures"][number] }>();

  constructor(
    private readonly store: Store,
    readonly steps: readonly BuildStep[],
  ) {}

  /** `environment` stands for all else that a build depends on, such as the installed packages. */
  async build(tree: TreeId, environment: string, run: RunStep): Promise<Build> {
    const { store } = this;
    const [outputs, failures] = [new Map<string, TreeEntry>(), [] as Build["failures"]];
    for (const step of this.steps) {
      const entries = (await store.entries(tree)).filter((entry) => step.isInput(entry.path));
      const cacheFile = (inputs: TreeEntry[]): string =>
        path.join(store.cacheDir, "builds", sha256(JSON.stringify([step.command, step.cwd, environment, inputs])));
      const withTests = cacheFile(entries);
      const withoutTests = cacheFile(entries.filter(({ path }) => !TEST_FILE.test(path)));
      let built = readText(withTests) || readText(`${withoutTests}.source`) || this.#failed.get(withTests)?.outputs;
      if (!built) {
        const { written, isComplete, ...result } = await run(step, outputs);
        built = await store.write(EMPTY_TREE, written);
        // Tests are inputs only of a build that has some among its outputs.
        const readsTests = step.isCustom || [...written.keys()].some((file) => TEST_FILE.test(file));
        if (result.code !== 0)
          this.#failed.set(withTests, { outputs: built, failure: { ...result, step, inputs: withoutTests } });
        else if (isComplete) writeWhole(readsTests ? withTests : `${withoutTests}.source`, built);
      }
      for (const entry of await store.entries(built)) outputs.set(entry.path, entry);
      failures.push(...[this.#failed.get(withTests)?.failure ?? []].flat());
    }
    return { outputs, failures };
  }
}

/** In the order in which they must run. `setup` replaces what would be found, and an empty one turns building off. */
export async function findBuildSteps(store: Store, tree: TreeId, setup?: string): Promise<BuildStep[]> {
  if (setup === undefined) return [...(await nodeBuilds(store, tree)), ...(await pythonExtensions(store, tree))];
  return setup
    ? [{ command: setup, cwd: "", isInput: (file) => !PROSE.test(file), isCustom: true, buildsNative: true }]
    : [];
}

async function pythonExtensions(store: Store, tree: TreeId): Promise<BuildStep[]> {
  const files = [...(await store.byPath(tree)).keys()];
  if (!files.some((file) => NATIVE_SOURCE.test(file))) return [];
  const script = (await store.read(tree, "setup.py"))?.toString();
  const settings = `${script} ${await store.read(tree, "pyproject.toml")}`;
  if (!/ext[_-]modules/.test(settings)) return [];
  const program = script ? "setup.py" : "-c 'import setuptools; setuptools.setup()'";
  const command = `python3 ${program} -q build_ext --inplace --force -b "$TMPDIR/lib" -t "$TMPDIR/objects"`;
  const isInput = (file: string): boolean =>
    NATIVE_SOURCE.test(file) || /^(setup\.\w+|pyproject\.toml)$|\.(in|tp|inc)$/.test(file);
  return [{ command, cwd: "", isInput, buildsNative: true }];
}

/** The `build` script of each package whose output a test, a sibling or an installed package imports. */
async function nodeBuilds(store: Store, tree: TreeId): Promise<BuildStep[]> {
  const { root } = store.repository;
  const files = await store.byPath(tree);
  const folders = containingFolders(files.keys());
  const manifests = [...files.values()].filter((entry) => path.basename(entry.path) === "package.json");
  const packages: Package[] = [];
  for await (const bytes of store.readBlobs(manifests.map((entry) => entry.blob))) {
    const folder = path.dirname(manifests[packages.length]?.path ?? "");
    const found = parsePackage(decodeUtf8(bytes), folder);
    packages.push({ ...found, outputs: found.outputs.filter((name) => !folders.has(path.join(folder, name))) });
  }
  const top = packages.find(({ folder }) => folder === ".");
  const buildsItself = /\bbuild\b/.test(`${top?.scripts.pretest} ${top?.scripts.test}`.replace(/\S*\/\S*/g, ""));
  if (buildsItself || !packages.some(({ scripts }) => scripts.build)) return [];

  const imports = await findTestImports(store, tree);
  const isImported = (name: string): boolean => imports.some((one) => `${one}/`.startsWith(`${name}/`));
  const isNeeded = ({ folder, name, scripts, outputs }: Package): boolean => {
    const isUsed = (output: string): boolean =>
      isImported(`./${path.join(folder, output)}`) ||
      new RegExp(`(^|[ "'])(\\./)?${output}/.*(test|spec)`).test(`${scripts.test}`);
    if (OUTPUT_FOLDERS.some((output) => !folders.has(path.join(folder, output)) && isUsed(output))) return true;
    // With no build in the user's checkout, their tests must reach the source in another way, such as an alias.
    const built = outputs.filter((output) => lstat(path.join(root, folder, output)));
    if (built.length === 0) return false;
    if ([name, ...built].some(isImported) || imports.includes(`./${folder}`)) return true;
    return packages.some(({ needs }) => needs.includes(name)) || isNeededByInstalled(root, name);
  };

  const command = lstat(path.join(root, ".pnp.cjs")) ? "yarn run build" : "npm run build";
  const needed = packages.filter(isNeeded);
  if (top?.scripts.build && needed.some((one) => one === top || !one.scripts.build)) {
    return [{ command, cwd: "", isInput: (file) => !PROSE.test(file) }];
  }
  /** A package, after the siblings that it depends on. */
  const withSiblings = (one: Package, seen = new Set<Package>()): Package[] => {
    if (seen.has(one)) return [];
    seen.add(one);
    return [
      ...packages.filter(({ name }) => one.needs.includes(name)).flatMap((next) => withSiblings(next, seen)),
      one,
    ];
  };
  const ordered = [...new Set(needed.flatMap((one) => withSiblings(one)))].filter((one) => needed.includes(one));
  return ordered.flatMap((one) => {
    const used = withSiblings(one);
    const owners = (file: string): Package[] => packages.filter(({ folder }) => file.startsWith(`${folder}/`));
    const isShared = (file: string): boolean => owners(file).length === 0 && !PROSE.test(file);
    const isInput = (file: string): boolean => isShared(file) || owners(file).some((owner) => used.includes(owner));
    return one.scripts.build ? [{ command, cwd: one.folder, isInput }] : [];
  });
}

/** The strings on the lines of tests that import something or build a path. Relative ones start at the root, with "./". */
async function findTestImports(store: Store, tree: TreeId): Promise<string[]> {
  const args = ["grep", "-zIE", "(require|import|from|resolve|join|URL)[( ].*['\"]", tree, "--", ...TEST_FILES];
  const lines = (await store.git.text(args, { allow: [1] })).matchAll(/^\w+:(.*)\0(.*)/gm);
  const names = [...lines].flatMap(([, file = "", line = ""]) =>
    [...line.matchAll(/['"`]([^'"`]+)['"`]/g)].map(([, name = ""]) =>
      name.startsWith(".") ? `./${path.join(file, "..", name).replace(/\/$/, "")}` : name,
    ),
  );
  return [...new Set(names)];
}

function parsePackage(text: string | undefined, folder = ""): Package {
  try {
    const { name, scripts, main, module, types, exports, bin, ...rest } = JSON.parse(text ?? "{}");
    const entries = JSON.stringify([main, module, types, exports, bin]).matchAll(
      /"(?:\.\/)?([\w-]+)(?:\/[^"]*)?"(?!:)/g,
    );
    const needs = Object.keys({ ...rest.dependencies, ...rest.peerDependencies, ...(folder && rest.devDependencies) });
    const outputs = [...entries].map(([, output = ""]) => output);
    const others = needs.filter((other) => other !== name);
    return { folder, name: String(name), scripts: scripts ?? {}, needs: others, outputs };
  } catch {
    // Projects keep broken manifests as test data.
    return parsePackage("{}", folder);
  }
}

/** Whether an installed package, such as a linter that the project is a plugin for, imports the linked package `name`. */
function isNeededByInstalled(root: string, name: string): boolean {
  const installed = (folder: string): string[] =>
    listFolder(folder).flatMap(({ name }) =>
      name.startsWith("@") ? installed(`${folder}/${name}`) : `${folder}/${name}`,
    );
  const needsIt = (folder: string): boolean => parsePackage(readText(`${folder}/package.json`)).needs.includes(name);
  return fs.existsSync(`${root}/node_modules/${name}`) && installed(`${root}/node_modules`).some(needsIt);
}

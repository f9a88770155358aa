// Makes a tree ready for its tests: new dependencies are installed, and builds are made from its own source.
import fs from "node:fs";
import path from "node:path";
import { PawlError } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import type { Site } from "../core/site.ts";
import { clip, shellQuote } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { removeAll } from "../os/files.ts";
import { type Build, type Builder, NATIVE_SOURCE, type Outputs, type RunStep } from "./builds.ts";
import type { Dependencies } from "./dependencies.ts";
import { Folder } from "./folder.ts";
import { editedManifests, type Installation, install, isManifest, namesPackage, type RunInstaller } from "./install.ts";
import type { Sandbox, Sites } from "./site.ts";
import { NO_SNAPSHOT } from "./snapshot.ts";
import type { Store } from "./store.ts";

export interface SetupOptions {
  store: Store;
  start: TreeId;
  /** What the user asked for, in their own words. A new package is installed only if it is named here. */
  request?: string;
  sandbox: Sandbox;
  signal: AbortSignal;
  /** For one build step or install. */
  timeoutMs?: number;
  emit?: Emit;
}

interface SetupParts {
  folder: Folder;
  sites: Sites;
  dependencies: Dependencies;
  builder: Builder;
  /** Resets the folder to a tree plus build outputs. */
  place(tree: TreeId, outputs: Outputs): Promise<void>;
}

/** How setting up a change went. */
export interface SetupReport {
  /** Absent if the change leaves the dependencies alone. */
  installation?: Installation;
  /** A step that fails on the change's own inputs. */
  failure?: Build["failures"][number] & { failedBefore: boolean };
  /** Changed source files of a binary that is borrowed from the user, since no way to build it is known. */
  unbuilt: string[];
}

export class Setup {
  #installed?: { key: string; installation: Installation };
  #startBuild?: Build;
  #build?: Build;

  constructor(
    private readonly options: SetupOptions,
    private readonly parts: SetupParts,
  ) {}

  /** The build commands, as they are typed at the root. */
  get commands(): string[] {
    return this.parts.builder.steps.map(({ command, cwd }) => (cwd ? `(cd ${cwd} && ${command})` : command));
  }

  /** False if a checkout of the start has nothing to install or build. */
  get isNeeded(): boolean {
    const { store, start } = this.options;
    return this.commands.length > 0 || (store.userTree ?? start) !== start;
  }

  async checkout(tree: TreeId): Promise<void> {
    const { start } = this.options;
    const isFirst = !this.#startBuild;
    if (!this.#startBuild) {
      // A goal's earlier tasks may have added dependencies.
      if (!this.#installed) await this.install(start);
      this.#startBuild = await this.#buildTree(start);
      this.#reportBrokenStart(this.#startBuild);
    }
    this.#build = isFirst && tree === start ? this.#startBuild : await this.#buildTree(tree);
    await this.parts.place(tree, this.#build.outputs);
  }

  /** Makes the installed packages those of `tree`. They stay until another tree is installed. */
  async install(tree: TreeId): Promise<Installation> {
    const { store, start, request = "", sandbox } = this.options;
    const base = store.userTree ?? start;
    const files = await store.byPath(tree);
    const key = JSON.stringify((await editedManifests(store, base, tree)).map((file) => files.get(file)));
    if (this.#installed?.key === key) return this.#installed.installation;
    if (this.#installed?.installation.commands.length) this.#resetInstaller();
    const isAllowed = (name: string): boolean => sandbox.install || namesPackage(request, name);
    const run = this.parts.dependencies.mode === "layer" ? this.#runInstaller : undefined;
    this.#installed = { key, installation: await install(store, { base, tree }, isAllowed, run) };
    return this.#installed.installation;
  }

  /** Installs `tree`, and adds the lock files that this updated. Those of a dependency that is gone again are reset. */
  async withLockFiles(tree: TreeId): Promise<TreeId> {
    const { store, start } = this.options;
    const earlier = [...(this.#installed?.installation.locks.keys() ?? [])].filter((file) => !isManifest(file));
    const { locks } = await this.install(tree);
    const original = await store.byPath(start);
    const editsManifest = (await editedManifests(store, start, tree)).length > 0;
    return store.withEdits(tree, editsManifest ? locks : new Map(earlier.map((file) => [file, original.get(file)])));
  }

  /** `checkout` is the caller's way to check the tree out. */
  async report(tree: TreeId, checkout: () => Promise<void>): Promise<SetupReport> {
    const { store, start } = this.options;
    const installed = await this.install(tree);
    const editsManifest = (await editedManifests(store, start, tree)).length > 0;
    const installation = editsManifest && (installed.commands.length > 0 || installed.problem) ? installed : undefined;
    if (installation?.problem) return { installation, unbuilt: [] };
    const { steps } = this.parts.builder;
    if (steps.length > 0) await checkout();
    const before = this.#startBuild?.failures ?? [];
    const failure = this.#build?.failures.find(({ inputs }) => !before.some((old) => old.inputs === inputs));
    const isBuilt = (file: string): boolean => steps.some((step) => step.buildsNative && step.isInput(file));
    const changed = this.parts.dependencies.hasBinaries ? await store.changes(start, tree) : [];
    return {
      installation,
      failure: failure && { ...failure, failedBefore: before.some(({ step }) => step === failure.step) },
      unbuilt: changed.map((change) => change.path).filter((file) => NATIVE_SOURCE.test(file) && !isBuilt(file)),
    };
  }

  #buildTree(tree: TreeId): Promise<Build> {
    const { signal, timeoutMs, emit } = this.options;
    const { builder, folder, sites, dependencies, place } = this.parts;
    const run: RunStep = async ({ command, cwd, isCustom }, outputs) => {
      emit?.({ type: "note", text: `Building: ${command}${cwd && ` in ${cwd}`}` });
      await place(tree, outputs);
      const began = path.join(sites.builder.scratch, "build-began");
      removeAll(began);
      fs.writeFileSync(began, "");
      const filesWritten = folder.watchWrites();
      const result = await sites.builder.run(command, { cwd, signal, timeoutMs });
      // A command such as `prisma generate` writes among the installed packages, which no stored output restores.
      const lent = dependencies.rules.flatMap((rule) =>
        isCustom && rule.access === "layer" ? shellQuote(rule.path) : [],
      );
      const find = `find ${lent.join(" ")} -name '.*cache' -prune -o -type f -cnewer ${shellQuote(began)} -print -quit`;
      const isComplete = lent.length === 0 || !(await sites.builder.run(find, { signal })).output;
      return { ...result, written: filesWritten(), isComplete };
    };
    const installed = this.#installed?.installation.packages.length ? this.#installed.key : "";
    // The user's own command may write absolute paths, as CMake does.
    const root = builder.steps.some((step) => step.isCustom) ? sites.builder.root : "";
    return builder.build(tree, `${root} ${dependencies.stamp} ${installed}`, run);
  }

  /** A task may be to fix the build, so with one this is only a warning. */
  #reportBrokenStart({ failures: [failure] }: Build): void {
    if (!failure) return;
    const cause = `\`${failure.step.command}\` fails before any change:\n${clip(failure.output.trim(), 1200)}\n`;
    const fix = 'Give the right command as `setup` in pawl.toml, or setup = "" to build nothing.';
    if (failure.step.isCustom && (failure.code === 127 || !this.options.request)) throw new PawlError(cause, fix);
    this.options.emit?.({ type: "warning", text: cause + fix });
  }

  get #installerDir(): string {
    return path.join(this.parts.folder.dir, "../installer");
  }

  #resetInstaller(): void {
    this.parts.sites.installer(this.#installerDir).reset();
    this.parts.dependencies.forgetInstall();
    removeAll(this.#installerDir);
  }

  /** The installer has a folder of its own, in which there is no file of the author's. */
  readonly #runInstaller: RunInstaller = async (tree, commands) => {
    const { store, signal, timeoutMs, emit } = this.options;
    const { sites, dependencies } = this.parts;
    const dir = this.#installerDir;
    fs.mkdirSync(dir);
    const folder = new Folder(store, dir, NO_SNAPSHOT);
    await folder.checkout(tree);
    dependencies.prepareInstall(dir, [...(await store.byPath(tree)).keys()]);
    const site: Site = sites.installer(dir);
    emit?.({ type: "note", text: "Installing the changed dependencies, in the workspace only." });
    for (const { command, cwd } of commands) {
      const result = await site.run(command, { cwd, signal, timeoutMs });
      if (result.code !== 0) return result;
    }
    return (await folder.capture(tree, dependencies.paths)).tree;
  };
}

// A site is one party's way to run commands in a workspace. No site can reach another's scratch space or layer.
import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import type { SandboxSettings } from "../config/schema.ts";
import { PawlError } from "../core/errors.ts";
import type { CommandOptions, CommandResult, Site } from "../core/site.ts";
import type { TreeId } from "../core/trees.ts";
import { listFolder, makeTempFolder, removeAll } from "../os/files.ts";
import { isWithin, realLocation } from "../os/paths.ts";
import { type ProcessOptions, runProcess } from "../os/process.ts";
import { commandEnvironment, registryGrants } from "../os/sandbox/environment.ts";
import { cacheHome, hostRules } from "../os/sandbox/host.ts";
import { ResourceLimits } from "../os/sandbox/limits.ts";
import type { Rule, SandboxPolicy } from "../os/sandbox/policy.ts";
import { seatbeltEnvironment } from "../os/sandbox/seatbelt.ts";
import { expandPlaces, findExternalEnvironment } from "../os/sandbox/toolchains.ts";
import { canLayer, canMount, runSandboxed, type SandboxBackend } from "../os/sandbox.ts";
import type { Repository } from "./repository.ts";
import { Network, type Service } from "./services.ts";
import type { Store } from "./store.ts";

export type Sandbox = SandboxSettings & { backend: SandboxBackend; services?: readonly Service[] };

export interface SiteOptions {
  store: Store;
  sandbox: Sandbox;
  /** What the workspace borrows from the user's checkout. The virtualenvs are relative to it, outermost first. */
  dependencies: { readonly rules: readonly Rule[]; readonly virtualenvs: readonly string[] };
  /** The workspace's files. The folder above it is the workspace's too. */
  dir: string;
  start: TreeId;
  /** Folders of Python code, relative to the root. */
  pythonRoots: readonly string[];
}

/** What another vendor's agent needs beyond a command's rights. It also gets the network. */
export interface Visit {
  /** To the project's files. */
  access: "read" | "write";
  /** Paths outside the project, all of which exist. */
  read: string[];
  write: string[];
}

export interface Guest extends Site {
  backend: SandboxBackend;
  run(command: string, options: CommandOptions & Pick<ProcessOptions, "input">): Promise<CommandResult>;
}

export interface Sites {
  author: Site;
  judge: Site;
  /** Has the network and the user's registry credentials. The other sites see what it writes to a layer. */
  installer(): Site & { reset(): void };
  guest(visit: Visit): Guest;
  /** Call before the folder is reset to `tree`. What another tree's code left for the judge is dropped. */
  checkedOut(tree: TreeId): Promise<void>;
  close(): Promise<void>;
}

/** Where an installer's first download goes, on a machine that has none of these yet. */
const INSTALL_CACHES = {
  "Cargo.toml": "$CARGO_HOME/registry $CARGO_HOME/git",
  "go.mod": "$GOPATH/pkg/mod $GOMODCACHE",
  ".yarnrc.yml": "~/.yarn/berry/cache",
};

export async function openSites(options: SiteOptions): Promise<Sites> {
  const { store, sandbox, dependencies, dir, start } = options;
  const { repository } = store;
  const home = path.join(dir, "../sites");
  removeAll(home);
  fs.mkdirSync(home);
  const temp = makeTempFolder();
  const root = canMount(sandbox.backend) ? repository.root : dir;
  const hasLayers = await canLayer(sandbox.backend);
  const { virtualenvs, env } = pythonEnvironment(options, root);
  const limits = new ResourceLimits(sandbox, [path.dirname(dir), temp]);
  const network = new Network(sandbox, temp);
  const installed = path.join(home, "installer/layer");
  const fileNames = [...new Set([...(await store.byPath(start)).keys()].map((file) => path.basename(file)))];
  const findRules = (grants: Sandbox): Rule[] => hostRules({ ...repository, grants, virtualenvs, fileNames });
  const host = findRules(sandbox);
  const newCaches = Object.entries(INSTALL_CACHES)
    .flatMap(([file, places]) => (fileNames.includes(file) ? expandPlaces(places) : []))
    .filter((place) => !fs.existsSync(place));

  // Cargo goes by files' times, so its cache stays with these files. Go's goes by content, and workspaces share it.
  const warm = {
    ...(fileNames.includes("Cargo.toml") && { CARGO_TARGET_DIR: path.join(dir, "../cargo") }),
    ...(fileNames.includes("go.mod") && { GOCACHE: realLocation(path.join(store.cacheDir, "go")) }),
  };
  // Only the user's own code may write to the caches that later runs use. That ends when the baseline does.
  let isBaseline = true;
  let tree = start;

  const open = (name: string, grants: Sandbox, access: Visit["access"] = "write"): SandboxSite =>
    new SandboxSite({
      ...{ dir, root, temp, limits, env, sandbox: grants, folder: path.join(home, name) },
      host: grants === sandbox ? host : findRules(grants),
      layers: hasLayers ? [...new Set([path.join(home, name, "layer"), installed])] : [],
      installs: name === "installer",
      async prepare(site) {
        isBaseline &&= name === "judge" || name === "installer";
        const caches = await site.openCaches(warm, isBaseline && name === "judge");
        const downloads = name === "installer" || fs.existsSync(installed) ? newCaches : [];
        const rules: Rule[] = [
          ...caches.rules,
          ...downloads.map((place): Rule => ({ access: "layer", path: realLocation(place) })),
          { access: "read", path: realLocation(path.join(store.dir, "objects")) },
          { access, path: root, source: dir },
          ...dependencies.rules,
        ];
        return { rules, env: caches.env };
      },
    });
  const connect = (site: SandboxSite): Site => ({
    ...site.view,
    async run(command, runOptions) {
      try {
        const { prefix, rules } = await network.connect(site, runOptions.signal);
        return await site.run(prefix + command, runOptions, { rules });
      } catch (error) {
        // A service may run the project's code, so after the baseline its failure may be the author's to fix.
        if (isBaseline || !(error instanceof PawlError)) throw error;
        runOptions.onOutput?.(Buffer.from(error.message), "stderr");
        return { code: 1, output: error.message, timedOut: false };
      }
    },
  });
  const judge = open("judge", sandbox);
  return {
    author: connect(open("author", sandbox)),
    judge: connect(judge),
    installer() {
      const { read, env: names } = registryGrants();
      const grants = { ...withVisit(sandbox, { read, write: [] }), env: [...sandbox.env, ...names] };
      const site = open("installer", grants);
      return { ...site.view, reset: () => site.reset() };
    },
    guest: (visit) => open("guest", withVisit(sandbox, visit), visit.access).view,
    async checkedOut(next) {
      await network.stopServices();
      if (next === tree) return;
      [tree, isBaseline] = [next, false];
      judge.reset();
    },
    async close() {
      await network.close();
      for (const folder of [home, temp]) removeAll(folder);
    },
  };
}

/** Gives an empty, read-only folder to an agent that is to answer from its prompt alone. */
export async function inEmptyFolder<Result>(
  { sandbox, repository }: { sandbox: Sandbox; repository?: Repository },
  visit: Visit,
  use: (guest: Guest) => Promise<Result>,
): Promise<Result> {
  const temp = makeTempFolder();
  try {
    const root = path.join(temp, "empty");
    fs.mkdirSync(root);
    const grants = { ...withVisit(sandbox, visit), env: [] };
    const site = new SandboxSite({
      ...{ dir: root, root, temp, sandbox: grants, folder: path.join(temp, "site"), layers: [] },
      limits: new ResourceLimits(sandbox, [temp]),
      host: hostRules({ ...(repository ?? { root }), grants, virtualenvs: [], fileNames: [] }),
      prepare: async () => ({ rules: [{ access: "read", path: root }], env: {} }),
    });
    return await use(site.view);
  } finally {
    removeAll(temp);
  }
}

function withVisit(sandbox: Sandbox, { read, write }: Pick<Visit, "read" | "write">): Sandbox {
  return { ...sandbox, network: true, read: [...sandbox.read, ...read], write: [...sandbox.write, ...write] };
}

interface Mounts {
  rules: Rule[];
  env: Record<string, string>;
}

interface SiteSettings extends Pick<Site, "dir" | "root">, Pick<SandboxPolicy, "layers"> {
  sandbox: Sandbox;
  /** For this site's own files. */
  folder: string;
  /** A folder with a short path, shared by the workspace's sites. */
  temp: string;
  limits: ResourceLimits;
  host: readonly Rule[];
  env?: Record<string, string>;
  installs?: boolean;
  /** Called before each command, for what changes between them. */
  prepare(site: SandboxSite): Promise<Mounts>;
}

export class SandboxSite {
  readonly view: Guest;
  readonly #mounted: boolean;
  readonly #tmp: string;
  readonly #copies = new Map<string, Promise<unknown>>();

  constructor(private readonly settings: SiteSettings) {
    const { dir, root, folder, temp, sandbox, installs } = settings;
    const { backend, network, env: granted } = sandbox;
    this.#mounted = canMount(backend);
    this.#tmp = this.#mounted ? path.join(folder, "tmp") : path.join(temp, `${path.basename(folder)}-tmp`);
    const cache = path.join(this.#tmp, ".cache");
    const folders: Record<string, string> = this.#mounted
      ? { TMPDIR: "/tmp", XDG_CACHE_HOME: cacheHome() }
      : { TMPDIR: this.#tmp, XDG_CACHE_HOME: cache, npm_config_cache: path.join(cache, "npm") };
    if (backend === "seatbelt") Object.assign(folders, seatbeltEnvironment(this.#tmp));
    const env = { ...commandEnvironment({ granted, network, installs, folders }), ...settings.env };
    const scratch = path.join(folder, "scratch");
    this.view = { dir, root, scratch, env, backend, run: (command, options) => this.run(command, options) };
    this.#createFolders();
  }

  /** Drops all that earlier commands left outside the workspace's files and the scratch folder. */
  reset(): void {
    for (const name of ["layer", "caches", "sandbox"]) removeAll(path.join(this.settings.folder, name));
    removeAll(this.#tmp);
    this.#copies.clear();
    this.#createFolders();
  }

  /** Build caches by variable. Unless `isTrusted`, writes go to this site's layer, or else to a copy. */
  async openCaches(caches: Record<string, string>, isTrusted: boolean): Promise<Mounts> {
    const { layers, folder } = this.settings;
    const isCopied = !isTrusted && layers.length === 0;
    const env = { ...caches };
    for (const [name, cache] of Object.entries(caches)) {
      const copy = path.join(folder, "caches", name);
      if (!isCopied) fs.mkdirSync(cache, { recursive: true });
      else {
        if (!this.#copies.has(name)) this.#copies.set(name, copyFolder(cache, copy));
        await this.#copies.get(name);
        env[name] = copy;
      }
    }
    const access = isTrusted || isCopied ? "write" : "layer";
    return { env, rules: Object.values(env).map((place) => ({ access, path: place })) };
  }

  async run(
    command: string,
    { cwd = "", ...options }: Parameters<Guest["run"]>[1],
    extra: Partial<SandboxPolicy> = {},
  ): Promise<CommandResult> {
    const { dir, root, folder, sandbox, host, layers, limits } = this.settings;
    const prepared = await this.settings.prepare(this);
    fs.chmodSync(dir, 0o755);
    const rules: Rule[] = [
      ...host,
      { access: "write", path: this.view.scratch },
      { access: "write", path: this.#mounted ? "/tmp" : this.#tmp, source: this.#tmp },
      ...prepared.rules,
      ...(extra.rules ?? []),
    ];
    const policy = { layers, network: sandbox.network, cwd: path.join(root, cwd), ...extra, rules };
    const env = { ...prepared.env, ...this.view.env, ...options.env };
    return runSandboxed(sandbox.backend, policy, command, {
      ...options,
      env,
      limits,
      dir: path.join(folder, "sandbox"),
    });
  }

  /** With no mounts, the private home and cache folders hold links to what is lent from the real ones. */
  #createFolders(): void {
    const { env, scratch } = this.view;
    for (const folder of [scratch, this.#tmp]) fs.mkdirSync(folder, { recursive: true });
    const lent = this.#mounted
      ? []
      : this.settings.host.filter(({ access }) => access !== "hide" && access !== "scratch");
    for (const [real, own] of [
      [cacheHome(), env.XDG_CACHE_HOME],
      [homedir(), env.HOME],
    ]) {
      if (!real || !own?.startsWith(`${this.#tmp}/`) || fs.existsSync(own)) continue;
      fs.mkdirSync(own);
      for (const rule of lent.filter((rule) => rule.path.startsWith(`${real}/`))) {
        const link = path.join(own, path.relative(real, rule.path));
        if (fs.existsSync(link)) continue;
        fs.mkdirSync(path.dirname(link), { recursive: true });
        fs.symlinkSync(rule.path, link);
      }
    }
  }
}

/** Copies with times kept, sharing blocks where the file system can. If that fails, the copy starts empty. */
async function copyFolder(from: string, to: string): Promise<void> {
  fs.mkdirSync(to, { recursive: true });
  if (listFolder(from).length === 0) return;
  const flags = process.platform === "darwin" ? ["-cRp"] : ["-a", "--reflink=auto"];
  if ((await runProcess("cp", [...flags, `${from}/.`, to])).code === 0) return;
  removeAll(to);
  fs.mkdirSync(to);
}

/** Puts the project's Python environment first on PATH: the active one, the nearest, or one that a tool keeps. */
function pythonEnvironment(options: SiteOptions, root: string): { virtualenvs: string[]; env: Record<string, string> } {
  const { store, dependencies, pythonRoots } = options;
  const { root: checkout, subdir } = store.repository;
  const { VIRTUAL_ENV: active, CONDA_DEFAULT_ENV: conda = "base", PATH, PYTHONPATH } = process.env;
  const nearby = dependencies.virtualenvs.filter((folder) => isWithin(path.dirname(folder), subdir || "."));
  const inside =
    nearby.find((folder) => path.join(checkout, folder) === active) ??
    nearby.findLast((folder) => path.basename(folder) === ".venv") ??
    nearby.at(-1);
  const isChosen = inside || active || conda !== "base";
  const outside = isChosen
    ? undefined
    : (findExternalEnvironment(path.join(checkout, subdir)) ?? findExternalEnvironment(checkout));
  const virtualenv = inside ? path.join(root, inside) : outside;
  const env: Record<string, string> = virtualenv ? { VIRTUAL_ENV: virtualenv, PATH: `${virtualenv}/bin:${PATH}` } : {};
  // With no mount, an editable install still points at the user's checkout, so the workspace must come first.
  if (root !== checkout && pythonRoots.length > 0) {
    env.PYTHONPATH = [...pythonRoots.map((folder) => path.join(root, folder)), PYTHONPATH ?? []].flat().join(":");
  }
  const virtualenvs = [
    ...dependencies.virtualenvs.map((folder) => path.join(checkout, folder)),
    outside ?? active ?? [],
  ];
  return { virtualenvs: virtualenvs.flat(), env };
}

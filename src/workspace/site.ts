// A site is one party's way to run commands in a workspace. No site can reach another's scratch space or layer.

import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import type { SandboxSettings } from "../config/schema.ts";
import type { CommandOptions, CommandResult, Site } from "../core/site.ts";
import type { TreeId } from "../core/trees.ts";
import { listFolder, makeTempFolder, removeAll } from "../os/files.ts";
import { withLock } from "../os/lock.ts";
import { isWithin, realLocation } from "../os/paths.ts";
import { type ProcessOptions, runProcess } from "../os/process.ts";
import { commandEnvironment, NO_SYNC, registryGrants } from "../os/sandbox/environment.ts";
import { cacheHome, cacheRules, hostRules } from "../os/sandbox/host.ts";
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
export interface AgentGrants {
  /** To the project's files. */
  access: "read" | "write";
  /** Paths outside the project, all of which exist. */
  read: string[];
  write: string[];
}

export interface SandboxSite extends Site {
  backend: SandboxBackend;
  /** `extra` overrides the site's policy, and its rules add to the site's. */
  run(
    command: string,
    options: CommandOptions & Pick<ProcessOptions, "input">,
    extra?: Partial<SandboxPolicy>,
  ): Promise<CommandResult>;
  /** Drops all that earlier commands left outside the workspace's files and the scratch folder. */
  reset(): void;
}

export interface Sites {
  author: Site;
  judge: Site;
  /** The judge, without the services, which may need the build. */
  builder: Site;
  /** Works in the folder `dir`, with the network and the user's registry credentials. The other sites see what it writes to a layer. */
  installer(dir: string): SandboxSite;
  agent(grants: AgentGrants): SandboxSite;
  /** Call before the folder is reset to `tree`. What another tree's code left for the judge is dropped. */
  checkedOut(tree: TreeId): Promise<void>;
  close(): Promise<void>;
}

interface SiteSettings extends Pick<Site, "dir" | "root"> {
  sandbox: Sandbox;
  /** For this site's own files. */
  folder: string;
  /** Its temporary folder. With no mounts, commands see this path, so it must be short. */
  tmp: string;
  limits: ResourceLimits;
  host: readonly Rule[];
  layers: readonly string[];
  env?: Record<string, string>;
  /** Called before each command, for what changes between them. */
  prepare(): Promise<{ rules: Rule[]; env?: Record<string, string> }>;
}

/** Where an installer's first download goes, on a machine that has none of these yet. */
const INSTALL_CACHES = {
  "Cargo.toml": "$CARGO_HOME/registry $CARGO_HOME/git",
  "go.mod": "$GOPATH/pkg/mod $GOMODCACHE",
  ".yarnrc.yml": "~/.yarn/berry/cache",
};

export async function openSites(options: SiteOptions): Promise<Sites> {
  const { store, sandbox, dependencies, dir, start } = options;
  const home = path.join(dir, "../sites");
  removeAll(home);
  const temp = makeTempFolder();
  const root = canMount(sandbox.backend) ? store.repository.root : dir;
  const { virtualenvs, env } = pythonEnvironment(options, root);
  const fileNames = [...new Set([...(await store.byPath(start)).keys()].map((file) => path.basename(file)))];
  const findRules = (grants: Sandbox): Rule[] =>
    sandbox.backend === "none" ? cacheRules() : hostRules({ ...store.repository, grants, virtualenvs, fileNames });
  const host = findRules(sandbox);
  const hasLayers = await canLayer(sandbox.backend);
  const limits = new ResourceLimits(sandbox, [path.dirname(dir), temp]);
  const network = new Network(sandbox, temp);
  const installed = path.join(home, "installer/layer");
  const newCaches = Object.entries(INSTALL_CACHES)
    .flatMap(([file, places]) => (fileNames.includes(file) ? expandPlaces(places) : []))
    .filter((place) => !fs.existsSync(place));
  // Cargo goes by files' times, so its cache stays with these files. Go's goes by content, and workspaces share it.
  const buildCaches = {
    ...(fileNames.includes("Cargo.toml") && { CARGO_TARGET_DIR: path.join(dir, "../cargo") }),
    ...(fileNames.includes("go.mod") && { GOCACHE: realLocation(path.join(store.cacheDir, "go")) }),
  };
  let isBaseline = true;
  let tree = start;

  function open(
    name: string,
    grants: Sandbox,
    access: AgentGrants["access"] = "write",
    dir = options.dir,
  ): SandboxSite {
    const folder = path.join(home, name);
    return createSite({
      ...{ dir, root, limits, folder, sandbox: grants },
      env: name === "installer" ? env : { ...NO_SYNC, ...env },
      tmp: canMount(sandbox.backend) ? path.join(folder, "tmp") : path.join(temp, name),
      host: grants === sandbox ? host : findRules(grants),
      layers: hasLayers ? [...new Set([path.join(folder, "layer"), installed])] : [],
      async prepare() {
        isBaseline &&= name === "judge" || name === "installer";
        // Only the user's own code may write to the caches that later runs use. Other code gets a layer, or a copy.
        const isTrusted = isBaseline && name === "judge" && start === store.userTree;
        const caches = isTrusted || hasLayers ? buildCaches : await copyCaches(buildCaches, path.join(folder, "layer"));
        for (const cache of Object.values(caches)) fs.mkdirSync(cache, { recursive: true });
        const downloads = name === "installer" || fs.existsSync(installed) ? newCaches : [];
        const rules: Rule[] = [
          ...Object.values(caches).map((path): Rule => ({ access: hasLayers && !isTrusted ? "layer" : "write", path })),
          ...downloads.map((place): Rule => ({ access: "layer", path: realLocation(place) })),
          { access: "read", path: path.join(dir, "../objects") },
          { access, path: root, source: dir },
          ...dependencies.rules,
        ];
        return { rules, env: caches };
      },
    });
  }
  const judge = open("judge", sandbox);
  return {
    // A service may run the project's code, so after the baseline its failure may be the author's to fix.
    author: network.connect(open("author", sandbox), () => isBaseline),
    judge: network.connect(judge, () => isBaseline),
    builder: judge,
    installer: (folder) => open("installer", withNetwork(sandbox, registryGrants()), "write", folder),
    agent: ({ access, read, write }) => open("agent", withNetwork(sandbox, { read, write }), access),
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
  { read, write }: AgentGrants,
  use: (site: SandboxSite) => Promise<Result>,
): Promise<Result> {
  const folder = makeTempFolder();
  try {
    const root = path.join(folder, "empty");
    fs.mkdirSync(root);
    const grants = withNetwork({ ...sandbox, env: [] }, { read, write });
    const site = createSite({
      ...{ dir: root, root, folder, tmp: path.join(folder, "tmp"), sandbox: grants, layers: [] },
      limits: new ResourceLimits(sandbox, [folder]),
      host: hostRules({ ...(repository ?? { root }), grants }),
      prepare: async () => ({ rules: [{ access: "read", path: root }] }),
    });
    return await use(site);
  } finally {
    removeAll(folder);
  }
}

function withNetwork(sandbox: Sandbox, more: Partial<Pick<Sandbox, "read" | "write" | "env">>): Sandbox {
  const both = (key: keyof typeof more): string[] => [...sandbox[key], ...(more[key] ?? [])];
  return { ...sandbox, network: true, read: both("read"), write: both("write"), env: both("env") };
}

function createSite(settings: SiteSettings): SandboxSite {
  const { dir, root, folder, tmp, sandbox, host, layers, limits } = settings;
  const { backend, network } = sandbox;
  const [scratch, own, cache] = [path.join(folder, "scratch"), path.join(folder, "sandbox"), path.join(tmp, ".cache")];
  const folders: Record<string, string> = canMount(backend)
    ? { TMPDIR: "/tmp", XDG_CACHE_HOME: cacheHome() }
    : { TMPDIR: tmp, XDG_CACHE_HOME: cache, npm_config_cache: path.join(cache, "npm") };
  if (backend === "seatbelt") Object.assign(folders, seatbeltEnvironment(tmp));
  const env = commandEnvironment(sandbox, { ...folders, ...settings.env });
  const createFolders = (): void => {
    for (const place of [scratch, tmp]) fs.mkdirSync(place, { recursive: true });
    if (!canMount(backend)) linkLent(host, cacheHome(), cache);
    if (folders.HOME) linkLent(host, homedir(), folders.HOME);
  };
  createFolders();
  return {
    ...{ dir, root, scratch, env, backend },
    reset() {
      // No command can write to the sandbox's root folder, so it is kept: removing it is slow.
      const written = listFolder(own).flatMap(({ name }) => (name === "root" ? [] : path.join(own, name)));
      for (const place of [path.join(folder, "layer"), tmp, ...written]) removeAll(place);
      createFolders();
    },
    async run(command, { cwd = "", ...options }, extra = {}) {
      const prepared = await settings.prepare();
      fs.chmodSync(dir, 0o755);
      const rules: Rule[] = [
        ...host,
        { access: "write", path: scratch },
        { access: "write", path: folders.TMPDIR ?? tmp, source: tmp },
        ...prepared.rules,
        ...(extra.rules ?? []),
      ];
      const policy = { layers, network, cwd: path.join(root, cwd), ...extra, rules };
      const variables = { ...prepared.env, ...env, ...options.env };
      return runSandboxed(backend, policy, command, { ...options, env: variables, limits, dir: own });
    },
  };
}

/** Where nothing can be mounted, the folder `own` stands in for `real`, with links to what is lent from it. */
function linkLent(rules: readonly Rule[], real: string, own: string): void {
  if (fs.lstatSync(own, { throwIfNoEntry: false })) return;
  fs.mkdirSync(own);
  for (const { access, path: place } of rules) {
    const link = path.join(own, path.relative(real, place));
    if (access === "hide" || access === "scratch" || !isWithin(real, place) || fs.existsSync(link)) continue;
    fs.mkdirSync(path.dirname(link), { recursive: true });
    fs.symlinkSync(place, link);
  }
}

/** Copies each cache into `folder` once, with its times, sharing blocks where the file system can. */
async function copyCaches(caches: Record<string, string>, folder: string): Promise<Record<string, string>> {
  const flags = process.platform === "darwin" ? ["-cRp"] : ["-a", "--reflink=auto"];
  const copies = Object.entries(caches).map(async ([name, cache]) => {
    const copy = path.join(folder, name);
    await withLock(`${copy}.lock`, async () => {
      if (!fs.existsSync(copy) && (await runProcess("cp", [...flags, cache, copy])).code !== 0) removeAll(copy);
    });
    return [name, copy];
  });
  return Object.fromEntries(await Promise.all(copies));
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
  const virtualenvs = dependencies.virtualenvs.map((folder) => path.join(checkout, folder));
  return { virtualenvs: virtualenvs.concat(outside ?? []), env };
}

import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import type { SandboxSettings } from "../config/schema.ts";
import { PawlError } from "../core/errors.ts";
import type { Site } from "../core/site.ts";
import { isWithin, realLocation } from "../os/paths.ts";
import { commandEnvironment } from "../os/sandbox/environment.ts";
import { privatePlaces, toolchainPlaces } from "../os/sandbox/host.ts";
import type { Rule } from "../os/sandbox/policy.ts";
import { type Backend, canMount, runSandboxed } from "../os/sandbox.ts";
import type { Dependencies } from "./dependencies.ts";
import { forceFolder, removeAll } from "./disk.ts";
import type { Store } from "./store.ts";

export type Sandbox = SandboxSettings & { backend: Backend };

export interface SiteOptions {
  store: Store;
  sandbox: Sandbox;
  dependencies: Dependencies;
  /** The workspace's files. */
  dir: string;
  /** Folders of Python code, relative to the root. */
  pythonRoots: readonly string[];
}

/** The author's and the judge's view of one folder. Neither can reach the other's scratch or caches. */
export function openSites(options: SiteOptions): { author: Site; judge: Site } {
  const host = options.sandbox.backend === "none" ? [] : hostRules(options);
  return { author: openSite("author", options, host), judge: openSite("judge", options, host) };
}

/** Granted paths as absolute ones. They may start with `~`, or be relative to the project's root. */
export function grantedPaths(root: string, paths: readonly string[]): string[] {
  return paths.map((given) => {
    const place = path.resolve(root, given.replace(/^~(?=\/|$)/, homedir()));
    if (fs.existsSync(place) || isWithin(root, place)) return place;
    throw new PawlError(`The sandbox is granted ${given}, which does not exist.`, "Create it, or remove the grant.");
  });
}

function openSite(name: string, options: SiteOptions, host: readonly Rule[]): Site {
  const { store, sandbox, dependencies, dir } = options;
  const mounted = canMount(sandbox.backend);
  const root = mounted ? store.repository.root : dir;
  const scratch = path.join(dir, "..", `${name}-scratch`);
  const builds = path.join(dir, "..", `${name}-builds`);
  const temp = path.join(dir, "..", `${name}-tmp`);
  const cache = realLocation(path.join(store.cacheDir, name));
  for (const folder of [scratch, temp]) removeAll(folder);
  for (const folder of [scratch, temp, builds, cache]) fs.mkdirSync(folder, { recursive: true });

  const { env: granted, network } = sandbox;
  // Where it can be mounted, each command has a /tmp of its own.
  const base = commandEnvironment({ granted, network, temp: mounted ? "/tmp" : temp, builds, cache });
  const env = { ...base, ...pythonEnvironment(options, root, base) };
  const own: Rule[] = [
    ...[scratch, temp, builds, cache].map((folder): Rule => ({ access: "write", path: folder })),
    { access: "read", path: realLocation(path.join(store.dir, "objects")) },
    { access: "write", path: root, source: dir },
  ];
  return {
    dir,
    root,
    scratch,
    env,
    run(command, { cwd = "", ...rest }) {
      const rules = [...host, ...own, ...dependencies.rules];
      // A mount must not land on a link that an earlier command left.
      for (const rule of mounted ? rules : []) {
        if (rule.path !== root && isWithin(root, rule.path)) forceFolder(dir, path.relative(root, rule.path));
      }
      const policy = { rules, network, cwd: path.join(root, cwd) };
      return runSandboxed(sandbox.backend, policy, command, { ...rest, env: { ...env, ...rest.env } });
    },
  };
}

function hostRules({ store, sandbox, dependencies }: SiteOptions): Rule[] {
  const { root, gitDir } = store.repository;
  const real = (places: string[]): string[] => [...new Set(places.filter(fs.existsSync).map((p) => realLocation(p)))];
  // The main worktree has ignored files too.
  const checkouts = [root, ...(gitDir ? [gitDir.replace(/\/\.git$/, "")] : [])];
  const hidden = outermost(real([...privatePlaces(), ...checkouts]).filter((place) => place !== "/"));
  const isHidden = (place: string): boolean => hidden.some((folder) => isWithin(folder, place));
  const bins = [
    ...(process.env.PATH ?? "").split(":"),
    ...dependencies.virtualenvs.map((folder) => path.join(root, folder, "bin")),
  ];
  const above = root.split("/").map((_, depth, names) => `${names.slice(0, depth).join("/")}/node_modules`);
  const tools = [...toolchainPlaces(bins), ...above].filter(fs.existsSync);
  // A place may be a link, and then both its name and its target must show.
  const shown = (places: string[]): string[] =>
    outermost([...places, ...real(places)].filter((place) => isHidden(place) && !isWithin(root, place)));
  const readable = shown([...tools.filter((place) => !isWithin(place, root)), ...grantedPaths(root, sandbox.read)]);
  const writable = grantedPaths(root, sandbox.write).filter((place) => !isWithin(root, place));
  return [
    ...hidden.map((place): Rule => ({ access: "hide", path: place })),
    ...readable.map((place): Rule => ({ access: "read", path: place })),
    ...[...shown(writable), ...real(writable)].map((place): Rule => ({ access: "write", path: place })),
  ];
}

function outermost(places: readonly string[]): string[] {
  const unique = [...new Set(places)];
  return unique.filter((place) => !unique.some((other) => place.startsWith(`${other}/`)));
}

function pythonEnvironment(options: SiteOptions, root: string, base: Record<string, string>): Record<string, string> {
  const { store, dependencies, pythonRoots } = options;
  const { root: checkout, subdir } = store.repository;
  const env: Record<string, string> = {};
  const nearby = dependencies.virtualenvs.filter((folder) => isWithin(path.dirname(folder), subdir || "."));
  const active = nearby.find((folder) => path.join(checkout, folder) === base.VIRTUAL_ENV);
  const virtualenv = active ?? nearby.findLast((folder) => path.basename(folder) === ".venv") ?? nearby.at(-1);
  if (virtualenv) {
    env.VIRTUAL_ENV = path.join(root, virtualenv);
    env.PATH = `${env.VIRTUAL_ENV}/bin:${base.PATH}`;
  }
  // With no mount, an editable install still points at the user's checkout, so the workspace must come first.
  if (root !== checkout && pythonRoots.length > 0) {
    env.PYTHONPATH = [...pythonRoots.map((folder) => path.join(root, folder)), base.PYTHONPATH ?? []].flat().join(":");
  }
  return env;
}

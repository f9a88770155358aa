import fs from "node:fs";
import path from "node:path";
import type { SandboxSettings } from "../config/schema.ts";
import type { Site } from "../core/site.ts";
import { isWithin, realLocation } from "../os/paths.ts";
import { commandEnvironment } from "../os/sandbox/environment.ts";
import type { Rule } from "../os/sandbox/policy.ts";
import { canMount, runSandboxed, type SandboxBackend } from "../os/sandbox.ts";
import type { Dependencies } from "./dependencies.ts";
import { makeFolder, removeAll } from "./disk.ts";
import { hostRules } from "./exposure.ts";
import { type Guest, type Visit, widened } from "./guest.ts";
import type { Store } from "./store.ts";

export type Sandbox = SandboxSettings & { backend: SandboxBackend };

export interface SiteOptions {
  store: Store;
  sandbox: Sandbox;
  dependencies: Dependencies;
  /** The workspace's files. */
  dir: string;
  /** Folders of Python code, relative to the root. */
  pythonRoots: readonly string[];
}

export interface Sites {
  author: Site;
  judge: Site;
  /** The author's files, for an agent that is a program of its own. */
  guest(visit: Visit): Guest;
}

/** Views of one folder. None can reach another's scratch or caches. */
export function openSites(options: SiteOptions): Sites {
  const { store, sandbox, dependencies, dir } = options;
  const rulesFor = (grants: Sandbox): Rule[] =>
    grants.backend === "none" ? [] : hostRules(store.repository, grants, dependencies.virtualenvs);
  for (const name of ["author", "judge", "guest"]) {
    for (const kind of ["scratch", "tmp"]) removeAll(path.join(dir, "..", `${name}-${kind}`));
  }
  const host = rulesFor(sandbox);
  return {
    author: openSite("author", options, host),
    judge: openSite("judge", options, host),
    guest(visit) {
      const wider = widened(sandbox, visit);
      return openSite("guest", { ...options, sandbox: wider }, rulesFor(wider), visit.access);
    },
  };
}

function openSite(
  name: keyof Sites,
  options: SiteOptions,
  host: readonly Rule[],
  access: Visit["access"] = "write",
): Guest {
  const { store, sandbox, dependencies, dir } = options;
  const mounted = canMount(sandbox.backend);
  const root = mounted ? store.repository.root : dir;
  const scratch = path.join(dir, "..", `${name}-scratch`);
  const builds = path.join(dir, "..", `${name}-builds`);
  const temp = path.join(dir, "..", `${name}-tmp`);
  const cache = realLocation(path.join(store.cacheDir, name));
  for (const folder of [scratch, temp, builds, cache]) fs.mkdirSync(folder, { recursive: true });

  const { env: granted, network } = sandbox;
  const base = commandEnvironment({ granted, network, temp: mounted ? "/tmp" : temp, builds, cache });
  const env = { ...base, ...pythonEnvironment(options, root, base) };
  const own: Rule[] = [
    ...[scratch, temp, builds, cache].map((folder): Rule => ({ access: "write", path: folder })),
    { access: "read", path: realLocation(path.join(store.dir, "objects")) },
    { access, path: root, source: dir },
  ];
  return {
    dir,
    root,
    scratch,
    env,
    backend: sandbox.backend,
    run(command, { cwd = "", ...rest }) {
      fs.chmodSync(dir, 0o755);
      const all = [...host, ...own, ...dependencies.rules];
      // A mount must not land on a link that an earlier command left.
      const rules = all.filter(
        (rule) => !mounted || !isWithin(root, rule.path) || makeFolder(dir, path.relative(root, rule.path)),
      );
      // The author's /tmp lasts between commands, unless mounts must go into it. The judge's is new each time.
      if (mounted && name === "author" && !all.some((rule) => rule.path.startsWith("/tmp/"))) {
        rules.push({ access: "write", path: "/tmp", source: temp });
      }
      const policy = { rules, network, cwd: path.join(root, cwd) };
      return runSandboxed(sandbox.backend, policy, command, { ...rest, env: { ...env, ...rest.env } });
    },
  };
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

// The rules that show the system, the toolchains and the user's grants to a command, and keep credentials from it.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { PawlError } from "../../core/errors.ts";
import { isFolder, listFolder } from "../files.ts";
import { expandHome, isWithin, realLocation, userPath } from "../paths.ts";
import { findRule, type Rule, sortRules } from "./policy.ts";
import * as toolchains from "./toolchains.ts";

export interface HostOptions {
  /** The user's checkout and its git folder, both of which stay hidden. */
  root: string;
  gitDir?: string;
  grants: { read: readonly string[]; write: readonly string[] };
  /** Python environments that commands will use, as absolute paths. */
  virtualenvs?: readonly string[];
  /** The names of the project's files, without their folders. */
  fileNames?: readonly string[];
}

const { ECOSYSTEMS, expandPlaces } = toolchains;

const PRIVATE = `
  ~ ~/.ssh $XDG_CACHE_HOME $XDG_CONFIG_HOME $XDG_DATA_HOME $XDG_STATE_HOME $XDG_RUNTIME_DIR $CARGO_HOME $GNUPGHOME
  $GRADLE_USER_HOME /etc /home /Users /mnt /media /opt /run /srv /Volumes /tmp /var/tmp
`;

const KEY_FILE =
  /^(\.env(\..+)?|\.?netrc|\.pypirc|\.pgpass|\.(ssh|aws|gnupg)|id_(rsa|dsa|ecdsa|ed25519))$|^[._]?(git-)?(credentials?|auth|secrets?|tokens?)(\.(toml|json|ya?ml|xml|txt|ini))?$|\.(key|p12|pfx)$/i;
const SETTINGS_FILE =
  /^(\..+|npmrc|.*config|env|FETCH_HEAD)$|^(?!package).*\.(conf|cfg|ini|toml|ya?ml|json|properties|xml|pem|env|gradle|kts)$/;
const COMMENT = /<!--[\s\S]*?-->|^\s*[#;].*/gm;
const CREDENTIAL =
  /(token|pass(word|wd|phrase)?|secret|[_.-]key|(api|access|secret)key|_auth|authorization)["']?([ \t]*[=:>][ \t]*["']?| ")[^\s<$"']|:\/\/(?!git@)[^/\s@]{1,500}@|PRIVATE KEY/i;
/** Folders of a toolchain's own code, which are large and hold no settings. */
const CODE_FOLDER =
  /^(lib(64|exec)?|include|share|src|pkg|pkgs|node_modules|man|docs?|tests?|objects|refs|logs|hooks|conda-meta|Cellar|Library|legal|api|misc|plugins|\.github)$/;
/** Deep enough for ~/.nvm/versions/node/v22.0.0/etc/npmrc. */
const SEARCH_DEPTH = 4;
const MAX_SETTINGS_BYTES = 64 * 1024;

/** Folders of the user's that no toolchain may contain. */
export function privatePlaces(): string[] {
  return [...expandPlaces(PRIVATE), userPath("state"), userPath("config"), userPath("cache"), os.tmpdir()];
}

/** Enough to start a shell. */
export function systemRules(): Rule[] {
  const links = new Map<string, string>();
  const places = expandPlaces(toolchains.SYSTEM).filter(fs.existsSync);
  return toRules({ read: places.map((place) => realLocation(place, links)) }, links);
}

/** The package caches alone, for a command that has no sandbox but a cache folder of its own. */
export function cacheRules(): Rule[] {
  return toRules({ read: expandPlaces(ECOSYSTEMS.map((one) => one.caches).join(" ")).filter(fs.existsSync) });
}

/** What commands see of the machine outside the workspace. */
export function hostRules({ root, gitDir, grants, virtualenvs = [], fileNames = [] }: HostOptions): Rule[] {
  const links = new Map<string, string>();
  // A link in the project is never followed: it could lead anywhere.
  const resolve = (places: readonly string[]): string[] =>
    [...new Set(places)]
      .filter((place) => fs.existsSync(place) && !isWithin(root, place))
      .map((place) => realLocation(place, links))
      .filter((place) => !isWithin(root, place));
  // No grant of a wider folder opens these. The main worktree is among them, as it has ignored files too.
  const guarded = [root, ...resolve([gitDir?.replace(/\/\.git$/, "") ?? root, userPath("state"), userPath("config")])];
  const secret = [...resolve(privatePlaces()), ...guarded];
  const lendable = (places: readonly string[]): string[] =>
    resolve(places).filter((place) => !secret.some((folder) => place === "/" || `${folder}/`.startsWith(`${place}/`)));
  const [read = [], write = []] = [grants.read, grants.write].map((paths) => resolve(grantedPaths(root, paths)));
  const isOutside = (granted: string[]) => (place: string) =>
    place !== "/" && !granted.some((top) => isWithin(top, place));

  // Under WSL, PATH also lists Windows folders, which are slow to read and of no use here.
  const bins = (process.env.PATH ?? "").split(":").filter((bin) => path.isAbsolute(bin) && !/^\/mnt\/\w\//.test(bin));
  const parents = root.split("/").map((_, depth, names) => names.slice(0, depth).join("/"));
  const tools = lendable([
    ...[...new Set(resolve([...bins, path.dirname(process.execPath)]))].flatMap(toolchains.findInstallations),
    ...virtualenvs.flatMap((virtualenv) => [virtualenv, ...toolchains.findBasePython(virtualenv)]),
    ...expandPlaces([toolchains.SETTINGS, ...ECOSYSTEMS.map((one) => one.tools)].join(" ")),
    ...parents.flatMap((parent) => toolchains.ABOVE_PROJECT.map((name) => `${parent}/${name}`)),
  ]);
  const caches = lendable(ECOSYSTEMS.flatMap((one) => expandPlaces(one.caches)));
  const used = ECOSYSTEMS.filter(({ files }) => fileNames.some((name) => files?.test(name)));
  // Programs expect these to exist and be writable.
  const xdg = ["CONFIG", "DATA", "STATE"].map((kind) => process.env[`XDG_${kind}_HOME`] ?? "").filter(path.isAbsolute);
  const scratch = [os.homedir(), cacheHome(), ...xdg, "/var/tmp"].map((place) => realLocation(place, links));
  const hidden = [
    ...outermost(tools).flatMap((place) => findCredentials(place, SEARCH_DEPTH)),
    // Cargo's clones record their remote's URL two folders down.
    ...caches.flatMap((place) => findCredentials(place, place.endsWith("/git") ? 2 : 0)),
    ...resolve(expandPlaces(toolchains.EXCLUDED)).filter((place) => !scratch.includes(place)),
  ];
  const places = {
    scratch: scratch.filter(isOutside(write)).filter((place) => place === cacheHome() || isOutside(read)(place)),
    read: [...resolve(expandPlaces(toolchains.SYSTEM + toolchains.SYSTEM_DATA)), ...tools, ...caches, ...read],
    layer: lendable([...virtualenvs, ...used.flatMap((one) => expandPlaces(`${one.tools} ${one.caches}`))]),
    write,
    hide: [...hidden.filter(isOutside([...read, ...write])), ...guarded],
  };
  // A file that is granted for reading stays read-only inside a folder that is granted for writing.
  const locked = read.filter((place) => write.some((folder) => place.startsWith(`${folder}/`)));
  return [...toRules(places, links), ...toRules({ read: locked })];
}

/** Granted paths as absolute ones. They may start with `~`, or be relative to the project's root. */
export function grantedPaths(root: string, paths: readonly string[]): string[] {
  return paths.flatMap((given) => {
    const place = path.resolve(root, expandHome(given));
    // The sandbox has a root folder, a /dev and a /proc of its own.
    if (place === "/") return expandPlaces("/*").filter((top) => !["/dev", "/proc"].includes(top));
    if (fs.existsSync(place) || isWithin(root, place)) return place;
    throw new PawlError(`The sandbox is granted ${given}, which does not exist.`, "Create it, or remove the grant.");
  });
}

export function cacheHome(): string {
  return path.dirname(userPath("cache"));
}

/** The files at or below `place` that hold a credential, judged by name or by content. */
function findCredentials(place: string, depth: number): string[] {
  if (!isFolder(place)) return holdsCredential(place) ? [place] : [];
  return listFolder(place).flatMap((entry) => {
    const { name } = entry;
    const isKey = KEY_FILE.test(name) && (entry.isFile() || name.startsWith("."));
    if (entry.isSymbolicLink()) return [];
    if (isKey || entry.isSocket()) return `${place}/${name}`;
    const isSearched = entry.isDirectory() ? depth > 0 && !CODE_FOLDER.test(name) : SETTINGS_FILE.test(name);
    return isSearched ? findCredentials(`${place}/${name}`, depth - 1) : [];
  });
}

function holdsCredential(file: string): boolean {
  try {
    const stats = fs.statSync(file);
    if (!stats.isFile() || stats.size > MAX_SETTINGS_BYTES) return false;
    const text = fs.readFileSync(file, "utf8");
    return !text.startsWith("#!") && !text.includes("\0") && CREDENTIAL.test(text.replace(COMMENT, ""));
  } catch {
    // What Pawl cannot read, a command cannot either.
    return false;
  }
}

/** Leaves out each place that would allow no more than the rule around it, so that no needless mount is made. */
function toRules(places: { [Access in Rule["access"]]?: string[] }, links = new Map<string, string>()): Rule[] {
  const all = Object.entries(places).flatMap(([access, paths]) => paths.map((path) => ({ access, path }) as Rule));
  const rank = (rule?: Rule): number => ["read", "layer", "write"].indexOf(rule?.access ?? "hide");
  let kept: Rule[] = [];
  for (const rule of sortRules(all)) {
    const isNeeded = rank(rule) < 0 || rank(rule) > rank(findRule(kept, rule.path));
    if (isNeeded) kept = [...kept.filter((other) => other.path !== rule.path), rule];
  }
  return [...kept, ...[...links].map(([path, source]): Rule => ({ access: "link", path, source }))];
}

function outermost(places: readonly string[]): string[] {
  return [...new Set(places)].filter((place) => !places.some((other) => place.startsWith(`${other}/`)));
}

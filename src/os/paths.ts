import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { orUndefined, PawlError } from "../core/errors.ts";

const MAX_LINKS = 40;
const XDG_DEFAULTS = { config: ".config", state: ".local/state", cache: ".cache" } as const;

/** A path in Pawl's own XDG folder of that kind. */
export function userPath(kind: keyof typeof XDG_DEFAULTS, ...parts: string[]): string {
  const variable = `XDG_${kind.toUpperCase()}_HOME`;
  const given = process.env[variable];
  const base = given && path.isAbsolute(given) ? given : path.join(homedir(), XDG_DEFAULTS[kind]);
  // There mkdir fails with ENOENT although the parent exists, and Node's recursive mkdir retries for ever.
  if (isWithin("/proc", realLocation(base)))
    throw new PawlError(`Pawl cannot keep files in ${base}.`, `Set ${variable} to a folder outside /proc.`);
  return path.join(base, "pawl", ...parts);
}

/** Whether `target` is `folder` or lies below it, by name alone. */
export function isWithin(folder: string, target: string): boolean {
  const top = path.resolve(folder);
  return top === "/" || `${path.resolve(target)}/`.startsWith(`${top}/`);
}

export function expandHome(given: string): string {
  return given.replace(/^~(?=\/|$)/, homedir);
}

/** Where `target` leads once every link is followed, whether or not it exists yet. `links` collects those links. */
export function realLocation(target: string, links = new Map<string, string>(), linksLeft = MAX_LINKS): string {
  const parent = path.dirname(target);
  if (parent === target) return target;
  const location = path.join(realLocation(parent, links, linksLeft), path.basename(target));
  const link = readLink(location);
  if (link === undefined) return location;
  if (linksLeft === 0) throw new Error(`${target} is a loop of symbolic links.`);
  links.set(location, link);
  return realLocation(path.resolve(path.dirname(location), link), links, linksLeft - 1);
}

/** The real location of `target` in `folder`, or undefined if it leads out by `..` or by a link. */
export function resolveWithin(folder: string, target: string): string | undefined {
  const location = realLocation(path.resolve(folder, target));
  return isWithin(realLocation(path.resolve(folder)), location) ? location : undefined;
}

function readLink(file: string): string | undefined {
  const stats = orUndefined(() => fs.lstatSync(file, { throwIfNoEntry: false }));
  return stats?.isSymbolicLink() ? orUndefined(() => fs.readlinkSync(file)) : undefined;
}

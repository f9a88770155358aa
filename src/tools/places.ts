// File tools run outside the sandbox, so every path that a model names passes through here.
import fs from "node:fs";
import path from "node:path";
import { listed } from "../core/text.ts";
import { isWithin, realLocation, resolveWithin } from "../os/paths.ts";
import { listFiles } from "./ripgrep.ts";
import { Refusal, type ToolContext } from "./tool.ts";

export interface ResolvedPath {
  /** From the site's root, with every link followed. */
  path: string;
  location: string;
  kind: "file" | "folder" | "missing";
}

const MAX_PATH_CHARACTERS = 1024;
const SECRET =
  /(^|\/)(\.env(rc|\.[^/]*)?|\.(npmrc|netrc|pypirc|pgpass|git-credentials)|id_(rsa|dsa|ecdsa|ed25519)|\.(ssh|aws|gnupg)(\/.*)?)$|\.(env|pem|key|p12|pfx|jks|keystore)$/i;
const SAMPLE = /\.(example|sample|template|dist)$/i;

export function isSecret(file: string): boolean {
  return SECRET.test(file) && !SAMPLE.test(file);
}

export function locate(name: string, { site }: ToolContext): ResolvedPath {
  if (name.length > MAX_PATH_CHARACTERS || /\p{Cc}/u.test(name)) throw new Refusal("bad-path");
  const base = path.isAbsolute(name) ? [site.dir, site.root].find((folder) => isWithin(folder, name)) : undefined;
  const given = base ? path.relative(base, name) : name;
  const location = /^~(\/|$)/.test(given) ? undefined : resolveWithin(site.dir, given);
  if (!location) throw new Refusal("outside", { path: name });
  const real = path.relative(realLocation(site.dir), location) || ".";
  for (const alias of [given, real]) {
    if (/(^|\/)\.git(\/|$)/i.test(alias) || isSecret(alias)) throw new Refusal("private", { path: name });
  }
  const stats = fs.lstatSync(location, { throwIfNoEntry: false });
  if (stats && !stats.isFile() && !stats.isDirectory()) throw new Refusal("not-a-file", { path: name });
  return { path: real, location, kind: stats ? (stats.isFile() ? "file" : "folder") : "missing" };
}

/** The files that a missing path may stand for: src/util.ts for util.ts. */
export async function namesakes(place: ResolvedPath, context: ToolContext): Promise<string[]> {
  const files = await listFiles(".", context);
  return files.filter((file) => file.endsWith(`/${place.path}`));
}

/** Like `locate`, for what must exist. A name that lacks its folders finds the one file that it can mean. */
export async function locateExisting(name: string, context: ToolContext): Promise<ResolvedPath> {
  const place = locate(name, context);
  if (place.kind !== "missing") return place;
  const [only, ...others] = await namesakes(place, context);
  if (!only) throw new Refusal("missing", { path: name });
  if (others.length > 0) throw new Refusal("which-file", { path: name, files: listed([only, ...others]) });
  return locate(only, context);
}

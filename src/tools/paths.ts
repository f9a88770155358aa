// File tools run outside the sandbox, so every path that a model names is checked here.
import fs from "node:fs";
import path from "node:path";
import { listed } from "../core/text.ts";
import { decodeFile } from "../edits/encoding.ts";
import { isWithin, realLocation, resolveWithin } from "../os/paths.ts";
import { runProcess } from "../os/process.ts";
import { Refusal, type ToolContext } from "./tool.ts";

export interface ResolvedPath {
  /** Relative to the site's root, with every link followed. */
  path: string;
  absolute: string;
  kind: "file" | "folder" | "missing";
}

export interface TextFile extends ResolvedPath {
  bytes: Buffer;
  text: string;
}

type PathContext = Pick<ToolContext, "site" | "signal">;

const MAX_PATH_CHARS = 1024;
const MAX_FILE_MEGABYTES = 32;
const MAX_SEARCH_BYTES = 16 * 2 ** 20;
const SEARCH_TIMEOUT_MS = 30_000;
const RIPGREP_FLAGS = ["--no-config", "--no-ignore-global", "--no-messages", "--hidden", "--null", "--iglob=!.git"];
const SECRET =
  /(^|\/)(\.env(rc|\.[^/]*)?|\.(npmrc|netrc|pypirc|pgpass|git-credentials)|id_(rsa|dsa|ecdsa|ed25519)|\.(ssh|aws|gnupg)(\/.*)?)$|\.(env|pem|key|p12|pfx|jks|keystore)$/i;
const SAMPLE = /\.(example|sample|template|dist)$/i;

export function isSecret(file: string): boolean {
  return SECRET.test(file) && !SAMPLE.test(file);
}

export function resolvePath(name: string, { site }: PathContext): ResolvedPath {
  if (name.length > MAX_PATH_CHARS || /\p{Cc}/u.test(name)) throw new Refusal("bad-path");
  const base = path.isAbsolute(name) ? [site.dir, site.root].find((folder) => isWithin(folder, name)) : undefined;
  const given = base ? path.relative(base, name) : name;
  const absolute = /^~(\/|$)/.test(given) ? undefined : resolveWithin(site.dir, given);
  if (!absolute) throw new Refusal("outside", { path: name });
  const real = path.relative(realLocation(site.dir), absolute) || ".";
  for (const alias of [given, real]) {
    if (/(^|\/)\.git(\/|$)/i.test(alias) || isSecret(alias)) throw new Refusal("private", { path: name });
  }
  const stats = fs.lstatSync(absolute, { throwIfNoEntry: false });
  if (stats && !stats.isFile() && !stats.isDirectory()) throw new Refusal("not-a-file", { path: name });
  return { path: real, absolute, kind: stats ? (stats.isFile() ? "file" : "folder") : "missing" };
}

/** Resolves a path that must exist. If its leading folders are missing, the only file that matches is taken. */
export async function resolveExisting(name: string, context: PathContext): Promise<ResolvedPath> {
  const resolved = resolvePath(name, context);
  if (resolved.kind !== "missing") return resolved;
  const [only, ...others] = await findBySuffix(resolved.path, context);
  if (!only) throw new Refusal("missing", { path: name });
  if (others.length > 0) throw new Refusal("which-file", { path: name, files: listed([only, ...others]) });
  return resolvePath(only, context);
}

/** The files that a shortened path may mean, such as src/util.ts for util.ts. */
export async function findBySuffix(suffix: string, context: PathContext): Promise<string[]> {
  return (await listFiles(".", context)).filter((file) => file.endsWith(`/${suffix}`));
}

/** A missing file reads as empty. */
export function readTextFile(file: ResolvedPath): TextFile {
  if (file.kind === "folder") throw new Refusal("not-a-file", { path: file.path });
  if (file.kind === "missing") return { ...file, bytes: Buffer.alloc(0), text: "" };
  if (fs.statSync(file.absolute).size > MAX_FILE_MEGABYTES * 2 ** 20)
    throw new Refusal("too-large", { path: file.path, megabytes: MAX_FILE_MEGABYTES });
  const bytes = fs.readFileSync(file.absolute);
  const text = decodeFile(bytes);
  if (text.slice(0, 8000).includes("\0")) throw new Refusal("binary", { path: file.path });
  return { ...file, bytes, text };
}

export async function listFiles(folder: string, context: PathContext): Promise<string[]> {
  const files = (await ripgrep(["--files"], folder, context)).split("\0");
  return files.flatMap((file) => (file ? path.normalize(file) : [])).sort();
}

/** Runs ripgrep on a path of the site. It follows no links, and skips what git ignores. */
export async function ripgrep(flags: string[], target: string, { site, signal }: PathContext): Promise<string> {
  const { rgPath } = await import("@vscode/ripgrep");
  const chunks: Buffer[] = [];
  let bytes = 0;
  const { timedOut } = await runProcess(rgPath, [...RIPGREP_FLAGS, ...flags, "--", `./${target}`], {
    cwd: site.dir,
    signal,
    timeoutMs: SEARCH_TIMEOUT_MS,
    onOutput(chunk, stream) {
      bytes += chunk.length;
      if (stream === "stdout" && bytes <= MAX_SEARCH_BYTES) chunks.push(chunk);
    },
  });
  if (timedOut || bytes > MAX_SEARCH_BYTES) throw new Refusal("too-wide");
  return Buffer.concat(chunks).toString();
}

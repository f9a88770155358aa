// Files that are not part of a project even when no ignore rule says so. A tracked file is never excluded.
import path from "node:path";
import { findSecrets } from "../core/secrets.ts";
import { type FileState, lstat, readChunks } from "./disk.ts";

export const CACHE_FOLDERS = [
  ...["node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"],
  ...[".nyc_output", ".gradle", ".turbo"],
];
const CACHE_FILE = /^(\.coverage|\.DS_Store|\.eslintcache|node_modules|Cargo\.lock)$|\.(pyc|tsbuildinfo)$/;
/** Files that mark their folder as a virtualenv, a cache or a coverage report. */
const CACHE_MARKERS = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "lcov.info", "coverage-final.json"];

const BACKUP_OR_LOG = /\.(bak\d*|backup|orig|old|rej|sw[op]|tmp|log|pid)$|[._](bak|backup|orig)\.\w+$|~$|\bnohup\.out$/;
const TOP_LEVEL_SCRATCH = /^((scratch|repro|reproduce|tmp)([_-][\w-]*|\d*)|debug[_-][\w-]+)\.\w+$|^\w*out(put)?\.txt$/;
export const TEST_DATA = /(^|\/)_*(fixtures?|test-?data|samples?|examples?|golden|snapshots?)_*\//i;

const SECRET_NAME =
  /^(\.env(rc|[.-].*)?|\.(netrc|npmrc|pypirc|pgpass|git-credentials|ssh|aws|gnupg|kube|dev\.vars)|id_(rsa|dsa|ecdsa|ed25519)|\.?(credentials|secrets?|service[_-]?account.*)\.(json|ya?ml|toml))$|\.(env|pem|key|p8|p12|pfx|ppk|jks|keystore|tfvars|tfstate)$/i;
const TEMPLATE = /\.(example|sample|template|dist)$/i;
/** Loading the scanner is slow, so it only sees files with a long word that mixes digits and letters, or the like. */
const MAY_HOLD_SECRET =
  /PRIVATE KEY|:\/\/[^\s/:]{1,99}:[^\s/]{1,99}@|AKIA|(?=[\w+/=-]{16})\d[a-z][\w+/=-]{0,30}\d|[\w+/=-]{16}\d[a-z]/i;
const MAX_SCANNED_BYTES = 2 ** 20;

export function isCacheFolder(dir: string, folder: string): boolean {
  const name = path.basename(folder);
  const has = (file: string): boolean => lstat(path.join(dir, folder, file)) !== undefined;
  if (CACHE_FOLDERS.includes(name) || name.endsWith(".egg-info")) return true;
  return (name === "target" && ["../Cargo.toml", "../pom.xml"].some(has)) || CACHE_MARKERS.some(has);
}

export function isCacheFile(file: string): boolean {
  return CACHE_FILE.test(path.basename(file));
}

/** Whether a new file is named like a backup, a log or a throwaway script. */
export function isScratchFile(file: string): boolean {
  return TOP_LEVEL_SCRATCH.test(file) || (BACKUP_OR_LOG.test(file) && !TEST_DATA.test(file));
}

export function hasSecretName(file: string): boolean {
  return !TEMPLATE.test(file) && file.split("/").some((name) => SECRET_NAME.test(name));
}

/** Whether there is a key, token or password in the first MiB of a file. */
export async function hasSecretContent(file: string, state: FileState): Promise<boolean> {
  const bytes = Buffer.concat([...readChunks(file, { ...state, size: Math.min(state.size, MAX_SCANNED_BYTES) })]);
  const text = bytes.includes(0) ? "" : bytes.toString();
  return MAY_HOLD_SECRET.test(text) && (await findSecrets(text)).length > 0;
}

import path from "node:path";
import { lstat } from "./disk.ts";

// What is no part of a project even when no ignore rule says so. A tracked file is never judged by these.

export const LITTER_FOLDERS = [
  ...["node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"],
  ...[".nyc_output", ".gradle", ".turbo"],
];
const LITTER_FILE = /^(\.coverage|\.DS_Store|\.eslintcache|node_modules|Cargo\.lock)$|\.(pyc|tsbuildinfo)$/;
/** Files that mark their folder as a virtualenv, a cache or a coverage report. */
const MARKS = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "lcov.info", "coverage-final.json"];

const SECRET_NAME =
  /^(\.env(rc|[.-].*)?|\.(netrc|npmrc|pypirc|pgpass|git-credentials|ssh|aws|gnupg|kube|dev\.vars)|id_(rsa|dsa|ecdsa|ed25519)|\.?(credentials|secrets?)\.(json|ya?ml|toml))$|\.(env|pem|key|p12|pfx|jks|keystore|tfvars|tfstate)$/i;
const TEMPLATE = /\.(example|sample|template|dist)$/i;

export function isLitterFolder(dir: string, folder: string): boolean {
  const name = path.basename(folder);
  const has = (file: string): boolean => lstat(path.join(dir, folder, file)) !== undefined;
  if (LITTER_FOLDERS.includes(name) || name.endsWith(".egg-info")) return true;
  return (name === "target" && ["../Cargo.toml", "../pom.xml"].some(has)) || MARKS.some(has);
}

export function isLitterFile(file: string): boolean {
  return LITTER_FILE.test(path.basename(file));
}

/** Whether a path's name says that it holds keys. */
export function looksSecret(file: string): boolean {
  return !TEMPLATE.test(file) && file.split("/").some((name) => SECRET_NAME.test(name));
}

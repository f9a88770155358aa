import fs from "node:fs";
import { homedir, totalmem } from "node:os";
import path from "node:path";
import { PawlError } from "../../core/errors.ts";
import { userPath } from "../../os/folders.ts";

export interface Weights {
  name: string;
  /** The GGUF file, or the first of its parts. */
  file: string;
  /** Where it comes from, unless the user gave a path. */
  hub?: { repository: string; quantisation?: string };
}

/** The strongest open coding models that leave room for their context and the user's own work, by GiB of memory. */
const DEFAULTS: [number, string][] = [
  [30, "unsloth/Qwen3-Coder-30B-A3B-Instruct-GGUF"],
  [14, "Qwen/Qwen2.5-Coder-7B-Instruct-GGUF"],
  [7, "unsloth/Qwen3-4B-Instruct-2507-GGUF"],
];
const SMALLEST = "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF";

export function defaultSource(memory = Math.min(totalmem(), process.constrainedMemory() || Infinity)): string {
  return DEFAULTS.find(([least]) => memory >= least * 2 ** 30)?.[1] ?? SMALLEST;
}

export function weightsOf(source: string): Weights {
  const name = source || defaultSource();
  const [, repository, quantisation] = /^(?:hf\.co\/|hf:)?(\w[\w.-]*\/\w[\w.-]*)(?::(\w[\w-]*))?$/.exec(name) ?? [];
  if (repository && !/\.gguf$/i.test(name)) {
    const folder = userPath("cache", "models", repository, quantisation?.toUpperCase() ?? "default");
    const [first = "model.gguf"] = fs.existsSync(folder) ? fs.readdirSync(folder).sort() : [];
    return { name, file: path.join(folder, first), hub: { repository, quantisation } };
  }
  const file = path.resolve(name.replace(/^~(?=\/)/, homedir()));
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) {
    const fix = "Give the path of a GGUF file, or a Hugging Face repository as owner/name[:quantisation].";
    throw new PawlError(`There is no model file at ${file}.`, fix);
  }
  return { name: path.basename(file), file };
}

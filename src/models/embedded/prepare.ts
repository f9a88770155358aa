import fs from "node:fs";
import path from "node:path";
import { sha256 } from "../../core/digest.ts";
import { PawlError } from "../../core/errors.ts";
import { userPath } from "../../os/folders.ts";
import { withLock } from "../../os/lock.ts";
import type { SettleOptions } from "../discover.ts";
import { chooseFiles, download, type HubFile, listFiles } from "./hub.ts";
import { engineEntry, engineFolder, installEngine } from "./install.ts";
import { weightsOf } from "./source.ts";

const ENGINE = "the embedded engine (node-llama-cpp, about 80 MB) from npm";

/** Gets the engine and the weights into the user's cache, once the user has agreed. */
export async function prepareEmbedded(source: string, options: SettleOptions): Promise<void> {
  const { emit, signal, confirm } = options;
  const { name, file, hub } = weightsOf(source);
  const needsEngine = !fs.existsSync(engineEntry());
  const wanted = hub && !fs.existsSync(file) ? hub : undefined;
  const files = wanted
    ? chooseFiles(wanted.repository, await listFiles(wanted.repository, signal), wanted.quantisation)
    : [];
  const needs = [needsEngine && ENGINE, wanted && `${name} (${sizeOf(total(files))}) from Hugging Face`];
  const list = needs.filter(Boolean).join(" and ");
  if (list && !(await confirm(`Download ${list}?`))) {
    const fix = "Pass --yes to allow it, or name a running server with --base-url and --model.";
    throw new PawlError(`Pawl needs to download ${list}.`, fix);
  }
  if (needsEngine) {
    emit({ type: "note", text: "Installing the embedded engine." });
    await makeFolder(engineFolder(), signal, (draft) => installEngine(draft, signal));
  }
  if (wanted)
    await makeFolder(path.dirname(file), signal, (draft) => fetchWeights(wanted.repository, files, draft, options));
  emit({ type: "note", text: `Using ${name} on the embedded engine.` });
}

async function fetchWeights(
  repository: string,
  files: HubFile[],
  folder: string,
  { emit, signal }: SettleOptions,
): Promise<void> {
  const size = total(files);
  let received = 0;
  let shown = -1;
  const onBytes = (count: number): void => {
    received += count;
    const percent = Math.floor((received / size) * 10) * 10;
    if (percent > shown) emit({ type: "note", text: `Downloading ${repository}: ${percent}% of ${sizeOf(size)}.` });
    shown = percent;
  };
  const place = (file: HubFile): string => path.join(folder, path.basename(file.path));
  const save = async (some: HubFile[]): Promise<void> => {
    for (const file of some) await download(repository, file, place(file), { signal, onBytes });
  };
  const tensors = files.filter((file) => file.path.endsWith(".safetensors"));
  await save(files.filter((file) => !tensors.includes(file)));
  if (tensors.length === 0) return;

  const [{ describeModel }, { convert }] = await Promise.all([import("./describe.ts"), import("./convert.ts")]);
  // Read first, so that a model that cannot be converted is refused before its weights are downloaded.
  const description = describeModel(repository, folder);
  await save(tensors);
  emit({ type: "note", text: `Converting ${repository} to GGUF.` });
  await convert(description, tensors.map(place), path.join(folder, "model.gguf"), signal);
  for (const file of files) fs.rmSync(place(file));
}

/** Makes `folder` whole or not at all, and only once if several runs start together. */
function makeFolder(folder: string, signal: AbortSignal, fill: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${folder}.draft`;
  async function make(): Promise<void> {
    if (fs.existsSync(folder) && fs.readdirSync(folder).length > 0) return;
    try {
      fs.rmSync(draft, { recursive: true, force: true });
      fs.mkdirSync(draft, { recursive: true });
      await fill(draft);
      fs.renameSync(draft, folder);
    } finally {
      fs.rmSync(draft, { recursive: true, force: true });
    }
  }
  return withLock(userPath("cache", "locks", sha256(folder).slice(0, 16)), make, signal);
}

function total(files: HubFile[]): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

function sizeOf(bytes: number): string {
  return bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

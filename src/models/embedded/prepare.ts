// Gets the engine and the weights into the user's cache. Both are large and most users run a server, so on first use.
import fs from "node:fs";
import { totalmem } from "node:os";
import path from "node:path";
import { sha256 } from "../../core/digest.ts";
import { PawlError } from "../../core/errors.ts";
import { clip, printable } from "../../core/text.ts";
import { withLock } from "../../os/lock.ts";
import { expandHome, userPath } from "../../os/paths.ts";
import { runProcess } from "../../os/process.ts";
import { chooseFiles, download, type HubFile, type HubOptions, listFiles } from "./hub.ts";

export interface DownloadOptions extends HubOptions {
  /** Asked before anything is downloaded. */
  confirm(question: string): Promise<boolean>;
}

interface Weights {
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

export function locateWeights(source: string): Weights {
  const name = source || defaultSource();
  const [, repository, quantisation] = /^(?:hf\.co\/|hf:)?(\w[\w.-]*\/\w[\w.-]*)(?::(\w[\w-]*))?$/.exec(name) ?? [];
  if (repository && !/\.gguf$/i.test(name)) {
    const folder = userPath("cache", "models", repository, quantisation?.toUpperCase() ?? "default");
    const [first = "model.gguf"] = fs.existsSync(folder) ? fs.readdirSync(folder).sort() : [];
    return { name, file: path.join(folder, first), hub: { repository, quantisation } };
  }
  const file = path.resolve(expandHome(name));
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) {
    const fix = "Give the path of a GGUF file, or a Hugging Face repository as owner/name[:quantisation].";
    throw new PawlError(`There is no model file at ${file}.`, fix);
  }
  return { name: path.basename(file), file };
}

const VERSION = "3.21.1";

/** Only this machine's build is installed: with those for every GPU, it is nine times the size. */
const BUILDS: Record<string, string> = {
  "linux-x64": "linux-x64",
  "linux-arm64": "linux-arm64",
  "darwin-arm64": "mac-arm64-metal",
  "darwin-x64": "mac-x64",
};

/** The engine takes the first installed build that works: CUDA, which needs NVIDIA's toolkit, then Vulkan, then the CPU's. */
const GPUS = [
  {
    name: "CUDA and Vulkan",
    size: "about 620 MB",
    devices: ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so"],
    builds: ["linux-x64-cuda", "linux-x64-cuda-ext", "linux-x64-vulkan"],
  },
  { name: "Vulkan", size: "about 80 MB", devices: ["/dev/dri/renderD128"], builds: ["linux-x64-vulkan"] },
];

function engineFolder(): string {
  return userPath("cache", `node-llama-cpp-${VERSION}`);
}

export function engineEntry(): string {
  return path.join(engineFolder(), "node_modules/node-llama-cpp/dist/index.js");
}

async function installEngine(folder: string, gpuBuilds: string[], signal: AbortSignal): Promise<void> {
  const build = BUILDS[`${process.platform}-${process.arch}`];
  if (!build) throw new PawlError("The embedded engine has no build for this machine.", "Run Ollama or llama.cpp.");
  const packages = ["node-llama-cpp", ...[build, ...gpuBuilds].map((name) => `@node-llama-cpp/${name}`)];
  const dependencies = Object.fromEntries(packages.map((name) => [name, VERSION]));
  fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify({ private: true, dependencies }));
  const flags = ["--global=false", "--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund"];
  const { code, output } = await runProcess("npm", ["install", "--prefix", folder, ...flags], { cwd: folder, signal });
  if (code !== 0) {
    const cause = `npm could not install the embedded engine:\n${printable(clip(output.trim(), 600))}\n`;
    throw new PawlError(cause, "Check the network and npm's registry, and try again.");
  }
}

const ENGINE = "the embedded engine (node-llama-cpp, about 80 MB) from npm";

/** Downloads what is missing, once the user has agreed. */
export async function prepareEmbedded(source: string, options: DownloadOptions): Promise<void> {
  const { emit, signal, confirm } = options;
  const { name, file, hub } = locateWeights(source);
  const needsEngine = !fs.existsSync(engineEntry());
  const wanted = hub && !fs.existsSync(file) ? hub : undefined;
  const files = wanted
    ? chooseFiles(wanted.repository, await listFiles(wanted.repository, options), wanted.quantisation)
    : [];
  const needs = [needsEngine && ENGINE, wanted && `${name} (${formatSize(totalSize(files))}) from Hugging Face`];
  const list = needs.filter(Boolean).join(" and ");
  if (list && !(await confirm(`Download ${list}?`))) {
    const fix = "Pass --yes to allow it, or name a running server with --base-url and --model.";
    throw new PawlError(`Pawl needs to download ${list}.`, fix);
  }
  if (needsEngine) {
    const gpu = GPUS.find(
      ({ devices }) => process.platform === "linux" && process.arch === "x64" && devices.some(fs.existsSync),
    );
    const useGpu =
      gpu && (await confirm(`Also download the engine's ${gpu.name} builds (${gpu.size}), to use your GPU?`));
    emit({ type: "note", text: "Installing the embedded engine." });
    await makeFolder(engineFolder(), signal, (draft) => installEngine(draft, useGpu ? gpu.builds : [], signal));
  }
  if (wanted)
    await makeFolder(path.dirname(file), signal, (draft) => fetchWeights(wanted.repository, files, draft, options));
  emit({ type: "note", text: `Using ${name} on the embedded engine.` });
}

async function fetchWeights(
  repository: string,
  files: HubFile[],
  folder: string,
  { emit, signal }: DownloadOptions,
): Promise<void> {
  const size = totalSize(files);
  let finished = 0;
  let shown = -1;
  const onProgress = (bytes: number): void => {
    const percent = Math.floor(((finished + bytes) / size) * 10) * 10;
    if (percent > shown) emit({ type: "note", text: `Downloading ${repository}: ${percent}% of ${formatSize(size)}.` });
    shown = percent;
  };
  const place = (file: HubFile): string => path.join(folder, path.basename(file.path));
  // The draft may be from before the repository changed.
  for (const old of fs.readdirSync(folder).map((name) => path.join(folder, name)))
    if (!files.map(place).includes(old)) fs.rmSync(old);
  const save = async (some: HubFile[]): Promise<void> => {
    for (const file of some) {
      await download(repository, file, place(file), { emit, signal, onProgress });
      finished += file.size;
    }
  };
  const tensors = files.filter((file) => file.path.endsWith(".safetensors"));
  await save(files.filter((file) => !tensors.includes(file)));
  if (tensors.length === 0) return;

  const { describeModel, convert } = await import("./convert.ts");
  // Read first, so that a model that cannot be converted is refused before its weights are downloaded.
  const description = describeModel(repository, folder);
  await save(tensors);
  emit({ type: "note", text: `Converting ${repository} to GGUF.` });
  await convert(description, tensors.map(place), path.join(folder, "model.gguf"), signal);
  for (const file of files) fs.rmSync(place(file));
}

/** Makes `folder` whole or not at all, and only once if several runs start together. A draft is kept for the next try. */
function makeFolder(folder: string, signal: AbortSignal, fill: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${folder}.draft`;
  async function make(): Promise<void> {
    if (fs.existsSync(folder) && fs.readdirSync(folder).length > 0) return;
    fs.mkdirSync(draft, { recursive: true });
    await fill(draft);
    fs.renameSync(draft, folder);
  }
  return withLock(userPath("cache", "locks", sha256(folder).slice(0, 16)), make, signal);
}

function totalSize(files: HubFile[]): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

function formatSize(bytes: number): string {
  return bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

// Hugging Face.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { pipeline } from "node:stream/promises";
import { explain, PawlError } from "../../core/errors.ts";
import { listed } from "../../core/text.ts";

export interface HubFile {
  path: string;
  size: number;
  lfs?: { oid: string };
}

/** In order of preference. The first is the usual balance of size and quality. */
const QUANTISATIONS = ["Q4_K_M", "Q4_K_S", "Q5_K_M", "Q4_0", "MXFP4", "Q6_K", "Q8_0"];
const PART = /-\d{5}-of-\d{5}(?=\.gguf$)/i;
const CONVERTIBLE = /^(config\.json|tokenizer(_config)?\.json|chat_template\.jinja|model[\w-]*\.safetensors)$/;
const RETRY = "Check the network and the disk, and try again.";

export async function listFiles(repository: string, signal: AbortSignal): Promise<HubFile[]> {
  const response = await get(repository, `api/models/${repository}/tree/main?recursive=true`, signal);
  return ((await response.json()) as (HubFile & { type: string })[]).filter(({ type }) => type === "file");
}

/** The parts of one GGUF; or, where there is none, what it takes to make one. */
export function chooseFiles(repository: string, files: HubFile[], quantisation?: string): HubFile[] {
  const ggufs = files.filter(({ path }) => /\.gguf$/i.test(path) && !/mmproj|imatrix/i.test(path));
  if (ggufs.length === 0) {
    const sources = files.filter(({ path }) => CONVERTIBLE.test(path));
    if (!sources.some(({ path }) => path.endsWith(".safetensors")))
      throw new PawlError(`${repository} holds no weights that Pawl can run.`, "Name a repository of GGUF files.");
    if (quantisation && quantisation.toUpperCase() !== "Q8_0")
      throw new PawlError(`${repository} has no GGUF, and Pawl converts only to Q8_0.`, `Leave out :${quantisation}.`);
    return sources;
  }
  const models = [...new Set(ggufs.map(({ path }) => path.replace(PART, "")))];
  const matching = (wanted: string): string[] =>
    models.filter((model) => new RegExp(`(^|[-_./])${wanted}\\.gguf$`, "i").test(model));
  const [chosen] = quantisation ? matching(quantisation) : [...QUANTISATIONS.flatMap(matching), ...models];
  if (!chosen) throw new PawlError(`${repository} has no ${quantisation}.`, `Choose from ${listed(models, 12)}.`);
  const whole = ggufs.filter(({ path }) => path === chosen);
  return whole.length > 0 ? whole : ggufs.filter(({ path }) => path.replace(PART, "") === chosen);
}

/** Saves a file as `target`, and checks it against the size and digest in the listing. */
export async function download(
  repository: string,
  file: HubFile,
  target: string,
  { signal, onBytes }: { signal: AbortSignal; onBytes: (count: number) => void },
): Promise<void> {
  const route = file.path.split("/").map(encodeURIComponent).join("/");
  const { body } = await get(repository, `${repository}/resolve/main/${route}`, signal);
  const hash = createHash("sha256");
  async function* counted(): AsyncIterable<Uint8Array> {
    for await (const chunk of body ?? []) {
      hash.update(chunk);
      onBytes(chunk.length);
      yield chunk;
    }
  }
  await pipeline(counted(), fs.createWriteStream(target)).catch((error) => {
    signal.throwIfAborted();
    throw new PawlError(`The download of ${file.path} failed (${explain(error)}).`, RETRY);
  });
  if (fs.statSync(target).size !== file.size || (file.lfs && hash.digest("hex") !== file.lfs.oid))
    throw new PawlError(`The download of ${file.path} is damaged.`, RETRY);
}

async function get(repository: string, route: string, signal: AbortSignal): Promise<Response> {
  const { HF_ENDPOINT, HF_TOKEN } = process.env;
  const hub = (HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  // fetch drops the token when it is redirected to another host.
  const headers: Record<string, string> = HF_TOKEN ? { authorization: `Bearer ${HF_TOKEN.trim()}` } : {};
  const response = await fetch(`${hub}/${route}`, { headers, signal }).catch((error) => {
    signal.throwIfAborted();
    throw new PawlError(`Cannot reach ${hub} (${explain(error.cause ?? "a bad request")}).`, RETRY);
  });
  if (response.ok) return response;
  await response.body?.cancel();
  const fix = "Check the name, set HF_TOKEN if the model is gated, or choose another: --model embedded:owner/name.";
  throw new PawlError(`Hugging Face does not give ${repository} (status ${response.status}).`, fix);
}

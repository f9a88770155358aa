// Lists and downloads the files of a model on Hugging Face.

import { createHash } from "node:crypto";
import fs from "node:fs";
import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream/promises";
import { explain, PawlError } from "../../core/errors.ts";
import type { Emit } from "../../core/events.ts";
import { clip, listed, printable } from "../../core/text.ts";
import { ServerError } from "../errors.ts";
import { FallbackChain, RetryableError } from "../fallback.ts";
import { readBody, request, timedOut } from "../http.ts";

export interface HubFile {
  path: string;
  size: number;
  lfs?: { oid: string };
}

/** In order of preference. The first is the usual balance of size and quality. */
const QUANTISATIONS = ["Q4_K_M", "Q4_K_S", "Q5_K_M", "Q4_0", "MXFP4", "Q6_K", "Q8_0"];
const PART = /-\d{5}-of-\d{5}(?=\.gguf$)/i;
const CONVERTIBLE =
  /^((generation_)?config\.json|tokenizer(_config)?\.json|chat_template\.jinja|model[\w-]*\.safetensors)$/;
const RETRY = "Check the network and the disk, and try again: the download goes on where it stopped.";
const RETRIES = 5;
const MAX_PAGES = 100;
const MAX_REDIRECTS = 5;
const STALL_MS = 300_000;

export interface HubOptions {
  emit: Emit;
  signal: AbortSignal;
}

export async function listFiles(repository: string, options: HubOptions): Promise<HubFile[]> {
  const entries: (HubFile & { type: string })[] = [];
  let next: string | undefined = `${hubUrl()}/api/models/${repository}/tree/main?recursive=true`;
  for (let page = 0; next; page++) {
    if (page === MAX_PAGES) throw new PawlError(`${repository} lists over ${MAX_PAGES} pages of files.`);
    const url: string = next;
    next = await withRetries(`The listing of ${repository}`, options, async () => {
      const response = await get(repository, url, options.signal);
      entries.push(...JSON.parse(await readBody(response)));
      const link = /<([^>]+)>; *rel="next"/.exec(String(response.headers.link))?.[1];
      return link && new URL(link, url).href;
    });
  }
  return entries.filter(({ type }) => type === "file");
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

/** Completes `target` from where an earlier try stopped, and checks it against the size and digest in the listing. */
export async function download(
  repository: string,
  file: HubFile,
  target: string,
  options: HubOptions & { onProgress(bytes: number): void },
): Promise<void> {
  const { signal, onProgress } = options;
  const url = `${hubUrl()}/${repository}/resolve/main/${file.path.split("/").map(encodeURIComponent).join("/")}`;
  const saved = (): number => fs.statSync(target, { throwIfNoEntry: false })?.size ?? 0;

  async function fetchRest(): Promise<void> {
    const response = await get(repository, url, signal, saved());
    // A server that ignores the range sends the whole file.
    let size = response.statusCode === 206 ? saved() : 0;
    response.setTimeout(STALL_MS, () => response.destroy(timedOut(STALL_MS)));
    const output = fs.openSync(target, size > 0 ? "a" : "w");
    try {
      for await (const chunk of response) {
        fs.writeFileSync(output, chunk);
        size += chunk.length;
        if (size > file.size) return;
        onProgress(size);
      }
    } finally {
      fs.closeSync(output);
    }
    if (size < file.size) throw new Error("it ended early");
  }

  // A try that made progress starts the count of retries again.
  for (let before = saved(); before < file.size; before = saved()) {
    await withRetries(`The download of ${file.path}`, options, () =>
      fetchRest().catch((error) => saved() > before || Promise.reject(error)),
    );
  }
  const hash = createHash("sha256");
  if (file.lfs) await pipeline(fs.createReadStream(target), hash, { signal });
  if (saved() === file.size && (!file.lfs || hash.digest("hex") === file.lfs.oid)) return;
  fs.rmSync(target);
  throw new PawlError(`The download of ${file.path} is damaged, and was deleted.`, "Try again.");
}

function withRetries<T>(what: string, { emit, signal }: HubOptions, work: () => Promise<T>): Promise<T> {
  return new FallbackChain({ name: "hub", fallback: [] }, { emit }).run(signal, () =>
    work().catch((error) => {
      if (error instanceof PawlError) throw error;
      const failure = new PawlError(`${what} failed (${printable(clip(explain(error), 300))}).`, RETRY);
      throw new RetryableError(failure, error.code === "ENOSPC" ? 0 : RETRIES, { retryAfterMs: error.retryAfterMs });
    }),
  );
}

function hubUrl(): string {
  return (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
}

async function get(repository: string, address: string, signal: AbortSignal, from = 0): Promise<IncomingMessage> {
  const token = process.env.HF_TOKEN?.trim();
  for (let url = new URL(address), redirects = 0; ; redirects++) {
    const headers = {
      // Weights are served from other hosts, which must not get the token.
      ...(token && url.origin === new URL(hubUrl()).origin && { authorization: `Bearer ${token}` }),
      ...(from > 0 && { range: `bytes=${from}-` }),
    };
    const response = await request(url, { headers, signal });
    const { statusCode: status = 0 } = response;
    if (status < 300) return response;
    response.destroy();
    if (status === 429 || status >= 500) throw new ServerError(status, "", response.headers);
    if (status >= 400 || !response.headers.location || redirects === MAX_REDIRECTS) {
      const fix = "Check the name, set HF_TOKEN if the model is gated, or choose another: --model embedded:owner/name.";
      throw new PawlError(`Hugging Face does not give ${repository} (status ${status}).`, fix);
    }
    url = new URL(response.headers.location, url);
  }
}

import type { Lane } from "../config/lanes.ts";
import { RequestRefused } from "../core/chat.ts";
import { PawlError } from "../core/errors.ts";
import type { ModelBackend } from "./backend.ts";
import { Connection } from "./connection.ts";
import { FallbackChain, type RetryOptions } from "./fallback.ts";

/** What makes vectors comparable. */
export interface Space {
  provider: string;
  model: string;
  digest?: string;
  size: number;
  /** A sketch of one fixed sentence's vector, which reveals other weights behind the same name. */
  fingerprint: number[];
  /** The cosine of unrelated sentences, which is near 0 for some models and near 0.8 for others. */
  floor: number;
}

export interface Embedded {
  space: Space;
  /** Of unit length, in the order of the texts. */
  vectors: Float32Array[];
}

export type Embedder = (texts: readonly string[], signal: AbortSignal) => Promise<Embedded>;

/** Part of every stored fingerprint, so they can never change. */
const PROBES = ["Sailors mend torn nets on the quay before dawn.", "This parser rejects an unclosed bracket."];
const WRONG_KIND_FIX = "Give [lanes.embed] an embedding model.";
const BATCH = 64;
const SKETCH = 64;
/** Between unit vectors. Another machine or batch moves one by about 0.01, and another model by about 1.4. */
const MAX_DRIFT = 0.1;

/** The lane's fallbacks are never used: their vectors would be of another space. */
export function createEmbedder(lane: Lane, options: RetryOptions): Embedder {
  const chain = new FallbackChain({ ...lane, fallback: [] }, options);
  async function ask(texts: string[], signal: AbortSignal): Promise<unknown[]> {
    try {
      return await chain.run(signal, () => Connection.of(lane).use(signal, (backend) => backend.embed(texts, signal)));
    } catch (error) {
      if (!(error instanceof RequestRefused)) throw error;
      const [text = ""] = texts;
      if (error.kind !== "overflow" || (texts.length === 1 && text.length < 64)) throw new PawlError(error.message);
      // A text that is too long for the model is embedded by its start.
      if (texts.length === 1) return ask([[...text].slice(0, text.length / 3).join("")], signal);
      const half = texts.length >> 1;
      return [...(await ask(texts.slice(0, half), signal)), ...(await ask(texts.slice(half), signal))];
    }
  }

  async function batch(texts: readonly string[], signal: AbortSignal): Promise<Embedded> {
    const answers = await ask([...PROBES, ...texts], signal);
    const all = answers.flatMap((answer) => normalise(answer) ?? []);
    const [first, second, ...vectors] = all;
    if (!first || !second || vectors.length !== texts.length || all.some(({ length }) => length !== first.length))
      throw new PawlError(`${lane.model} did not give a vector for each text.`, WRONG_KIND_FIX);
    return { space: measureSpace(await Connection.of(lane).backend(signal), first, second), vectors };
  }

  return async (texts, signal) => {
    const { space, vectors } = await batch(texts.slice(0, BATCH), signal);
    for (let at = BATCH; at < texts.length; at += BATCH) {
      const next = await batch(texts.slice(at, at + BATCH), signal);
      if (!sameSpace(space, next.space))
        throw new PawlError(`${lane.model} changed between two batches.`, "Try again.");
      vectors.push(...next.vectors);
    }
    return { space, vectors };
  };
}

export function sameSpace(a: Space, b: Space): boolean {
  const drift = Math.hypot(...a.fingerprint.map((value, at) => value - (b.fingerprint[at] ?? 0)));
  const sameDigest = !a.digest || !b.digest || a.digest === b.digest;
  return a.provider === b.provider && a.model === b.model && a.size === b.size && sameDigest && drift <= MAX_DRIFT;
}

export function describeSpace({ provider, model, digest, size }: Space): string {
  return `${model}${digest ? `@${digest.slice(0, 12)}` : ""} (${size} dimensions, on ${provider})`;
}

function measureSpace({ title, identity }: ModelBackend, first: Float32Array, second: Float32Array): Space {
  const sketch = new Array<number>(SKETCH).fill(0);
  first.forEach((value, at) => {
    sketch[at % SKETCH] = (sketch[at % SKETCH] ?? 0) + value;
  });
  const floor = first.reduce((sum, value, at) => sum + value * (second[at] ?? 0), 0);
  return {
    provider: title,
    model: identity.name.replace(/:latest$/, ""),
    digest: identity.digest,
    size: first.length,
    fingerprint: sketch.map((value) => Number(value.toFixed(4))),
    floor: Math.min(Math.max(floor, 0), 0.95),
  };
}

/** Scales to unit length. Undefined for anything but a non-zero list of numbers. */
function normalise(answer: unknown): Float32Array | undefined {
  if (!Array.isArray(answer) || !answer.every(Number.isFinite)) return undefined;
  const length = Math.hypot(...answer);
  return length > 0 ? Float32Array.from(answer, (value) => value / length) : undefined;
}

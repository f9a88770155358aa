// Converts BF16 safetensors to a Q8_0 GGUF, a few rows at a time.
import { createWriteStream } from "node:fs";
import { open } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { cannotConvert, type Description } from "./describe.ts";
import { BLOCK, header, padding, quantise, type TensorInfo } from "./gguf.ts";

interface Tensor extends TensorInfo {
  file: string;
  start: number;
}

const ROWS_AT_ONCE = 256;
const MAX_HEADER_BYTES = 2 ** 24;

const NAMES: Record<string, string> = {
  embed_tokens: "token_embd",
  norm: "output_norm",
  lm_head: "output",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  q_proj: "attn_q",
  k_proj: "attn_k",
  v_proj: "attn_v",
  o_proj: "attn_output",
  gate_proj: "ffn_gate",
  up_proj: "ffn_up",
  down_proj: "ffn_down",
};

export async function convert(model: Description, files: string[], target: string, signal: AbortSignal): Promise<void> {
  const tensors = (await Promise.all(files.map((file) => tensorsOf(model, file)))).flat();
  async function* bytes(): AsyncIterable<Uint8Array> {
    yield header(model.metadata, tensors);
    for (const tensor of tensors)
      yield* converted(tensor, /attn_[qk]\./.test(tensor.name) ? model.interleavedHead : undefined);
  }
  await pipeline(bytes(), createWriteStream(target), { signal }).finally(() => signal.throwIfAborted());
}

async function tensorsOf({ repository }: Description, file: string): Promise<Tensor[]> {
  const length = Number((await read(file, 0, 8)).readBigUInt64LE());
  if (length > MAX_HEADER_BYTES) throw cannotConvert(repository, "its weights are not safetensors");
  const listed: Record<string, { dtype: string; shape: number[]; data_offsets: [number, number] }> = JSON.parse(
    (await read(file, 8, length)).toString(),
  );
  const stored = Object.entries(listed).filter(([key]) => key !== "__metadata__" && !key.endsWith("inv_freq"));
  return stored.map(([key, { dtype, shape, data_offsets }]) => {
    const [part = "", kind] = key.split(".").slice(-2);
    const layer = /\.layers\.(\d+)\./.exec(key)?.[1];
    if (!NAMES[part] || dtype !== "BF16") throw cannotConvert(repository, `it has a tensor ${key} of type ${dtype}`);
    const name = `${layer ? `blk.${layer}.` : ""}${NAMES[part]}.${kind}`;
    return { name, shape, quantised: (shape[1] ?? 1) % BLOCK === 0, file, start: 8 + length + data_offsets[0] };
  });
}

/** With `head`, the two halves of each head's rows are interleaved, as llama.cpp rotates neighbouring pairs. */
async function* converted({ file, start, shape, quantised }: Tensor, head?: number): AsyncIterable<Uint8Array> {
  const [rows = 1, width = 1] = shape;
  const step = head ?? ROWS_AT_ONCE;
  let written = 0;
  for (let first = 0; first < rows; first += step) {
    const count = Math.min(step, rows - first);
    const halves = new Uint16Array((await read(file, start + first * width * 2, count * width * 2)).buffer);
    const values = widen(halves, width, (row) => (head ? (row >> 1) + (row % 2) * (head / 2) : row));
    const bytes = quantised ? quantise(values) : new Uint8Array(values.buffer);
    written += bytes.length;
    yield bytes;
  }
  yield padding(written);
}

/** A BF16 is the upper half of a float. */
function widen(halves: Uint16Array, width: number, sourceOf: (row: number) => number): Float32Array {
  const bits = new Int32Array(halves.length);
  for (let row = 0; row < halves.length / width; row++) {
    const [from, to] = [sourceOf(row) * width, row * width];
    for (let at = 0; at < width; at++) bits[to + at] = (halves[from + at] as number) << 16;
  }
  return new Float32Array(bits.buffer);
}

async function read(file: string, position: number, length: number): Promise<Buffer> {
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(length), 0, length, position).finally(() => handle.close());
  return buffer;
}

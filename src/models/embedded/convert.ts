// Converts a Hugging Face model with BF16 safetensors to a Q8_0 GGUF, a few rows at a time.
import { createWriteStream } from "node:fs";
import { open } from "node:fs/promises";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { PawlError } from "../../core/errors.ts";
import { readText } from "../../os/files.ts";
import { BLOCK, header, padding, quantise, type TensorInfo, type Value } from "./gguf.ts";

interface Description {
  repository: string;
  metadata: Record<string, Value | undefined>;
  /** The size of an attention head, if llama.cpp wants its rows interleaved. */
  interleavedHead?: number;
}

interface Tokenizer {
  pre_tokenizer?: unknown;
  post_processor?: unknown;
  model?: { type: string; vocab: Record<string, number>; merges: (string | string[])[] };
  added_tokens?: { id: number; content: string; special: boolean }[];
}

const ARCHITECTURES = ["llama", "qwen2", "granite", "smollm3"];
const TOKEN = { normal: 1, control: 3, added: 4, unused: 5 };

/** llama.cpp's names for ways of splitting text, by what marks each in tokenizer.json. */
const SPLITTERS: Record<string, string> = {
  smollm: '[{"type":"Digits","individual_digits":true},{"type":"ByteLevel"',
  qwen2: String.raw`\\p{L}+|\\p{N}| ?`,
  "llama-bpe": String.raw`\\p{L}+|\\p{N}{1,3}| ?`,
  "gpt-2": '{"splitter":{"type":"ByteLevel","add_prefix_space":false',
};

function cannotConvert(repository: string, reason: string): PawlError {
  return new PawlError(
    `${repository} has no GGUF, and Pawl cannot make one: ${reason}.`,
    "Name a repository of GGUF files.",
  );
}

/** Reads the model's configuration and tokenizer as GGUF metadata. */
export function describeModel(repository: string, folder: string): Description {
  const read = (file: string): string | undefined => readText(path.join(folder, file));
  const config = JSON.parse(read("config.json") ?? "{}");
  const settings = JSON.parse(read("tokenizer_config.json") ?? "{}");
  const tokenizer: Tokenizer = JSON.parse(read("tokenizer.json") ?? "{}");
  const architecture: string = config.model_type;
  const rope = config.rope_parameters ?? { rope_theta: config.rope_theta ?? 10_000, rope_type: "default" };
  const plain = !config.rope_scaling && rope.rope_type === "default" && !config.quantization_config;
  if (!ARCHITECTURES.includes(architecture) || !plain)
    throw cannotConvert(repository, `its architecture is not plain ${ARCHITECTURES.join(", ")}`);
  const splitting = JSON.stringify({ splitter: tokenizer.pre_tokenizer });
  const splitter = Object.entries(SPLITTERS).find(([, mark]) => splitting.includes(mark))?.[0];
  if (tokenizer.model?.type !== "BPE" || !splitter)
    throw cannotConvert(repository, "its tokenizer is of an unknown kind");

  const tokens = Array.from({ length: config.vocab_size }, (_, id) => `[PAD${id}]`);
  const types = new Int32Array(tokens.length).fill(TOKEN.unused);
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) [tokens[id], types[id]] = [token, TOKEN.normal];
  for (const { id, content, special } of tokenizer.added_tokens ?? [])
    [tokens[id], types[id]] = [content, special ? TOKEN.control : TOKEN.added];
  const findTokenId = (role: string): number | undefined => {
    const token = settings[`${role}_token`];
    const id = tokens.indexOf(token?.content ?? token);
    return id >= 0 ? id : ([config[`${role}_token_id`]].flat()[0] ?? undefined);
  };

  const head: number = config.head_dim ?? config.hidden_size / config.num_attention_heads;
  const shape = {
    block_count: config.num_hidden_layers,
    context_length: config.max_position_embeddings,
    embedding_length: config.hidden_size,
    feed_forward_length: config.intermediate_size,
    "attention.head_count": config.num_attention_heads,
    "attention.head_count_kv": config.num_key_value_heads,
    "attention.key_length": head,
    "attention.value_length": head,
    "attention.layer_norm_rms_epsilon": { float: config.rms_norm_eps },
    "rope.dimension_count": head,
    "rope.freq_base": { float: rope.rope_theta },
    ...(architecture === "granite" && {
      "attention.scale": { float: config.attention_multiplier },
      embedding_scale: { float: config.embedding_multiplier },
      residual_scale: { float: config.residual_multiplier },
      logit_scale: { float: config.logits_scaling },
    }),
  };
  const { temperature, top_p } = JSON.parse(read("generation_config.json") ?? "{}");
  const template = read("chat_template.jinja") ?? settings.chat_template;
  const metadata = {
    "general.architecture": architecture,
    "general.name": path.basename(repository),
    "general.file_type": 7, // Mostly Q8_0.
    "general.quantization_version": 2,
    "general.sampling.temp": temperature && { float: temperature },
    "general.sampling.top_p": top_p && { float: top_p },
    ...Object.fromEntries(Object.entries(shape).map(([key, value]) => [`${architecture}.${key}`, value])),
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": splitter,
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": types,
    "tokenizer.ggml.merges": tokenizer.model.merges.map((merge) => [merge].flat().join(" ")),
    "tokenizer.ggml.bos_token_id": findTokenId("bos"),
    "tokenizer.ggml.eos_token_id": findTokenId("eos"),
    "tokenizer.ggml.add_bos_token": JSON.stringify(tokenizer.post_processor ?? null).includes("SpecialToken"),
    "tokenizer.chat_template": typeof template === "string" ? template : undefined,
  };
  return { repository, metadata, interleavedHead: architecture === "qwen2" ? undefined : head };
}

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
  const tensors = (await Promise.all(files.map((file) => listTensors(model, file)))).flat();
  async function* bytes(): AsyncIterable<Uint8Array> {
    yield header(model.metadata, tensors);
    for (const tensor of tensors)
      yield* converted(tensor, /attn_[qk]\./.test(tensor.name) ? model.interleavedHead : undefined);
  }
  await pipeline(bytes(), createWriteStream(target), { signal }).finally(() => signal.throwIfAborted());
}

async function listTensors({ repository }: Description, file: string): Promise<Tensor[]> {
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

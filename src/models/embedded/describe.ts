// Reads a Hugging Face model's configuration and tokenizer as GGUF metadata.
import path from "node:path";
import { PawlError } from "../../core/errors.ts";
import { readText } from "../../os/files.ts";
import type { Value } from "./gguf.ts";

export interface Description {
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

const TOKEN = { normal: 1, control: 3, added: 4, unused: 5 };

/** llama.cpp's names for ways of splitting text, by what marks each in tokenizer.json. */
const SPLITTERS: Record<string, string> = {
  smollm: '[{"type":"Digits","individual_digits":true},{"type":"ByteLevel"',
  qwen2: String.raw`\\p{L}+|\\p{N}| ?`,
  "llama-bpe": String.raw`\\p{L}+|\\p{N}{1,3}| ?`,
};

export function cannotConvert(repository: string, reason: string): PawlError {
  return new PawlError(
    `${repository} has no GGUF, and Pawl cannot make one: ${reason}.`,
    "Name a repository of GGUF files.",
  );
}

export function describeModel(repository: string, folder: string): Description {
  const read = (file: string): string | undefined => readText(path.join(folder, file));
  const config = JSON.parse(read("config.json") ?? "{}");
  const settings = JSON.parse(read("tokenizer_config.json") ?? "{}");
  const tokenizer: Tokenizer = JSON.parse(read("tokenizer.json") ?? "{}");
  const architecture: string = config.model_type;
  const rope = config.rope_parameters ?? { rope_theta: config.rope_theta ?? 10_000, rope_type: "default" };
  const plain = !config.rope_scaling && rope.rope_type === "default" && !config.quantization_config;
  if (!["llama", "qwen2"].includes(architecture) || !plain)
    throw cannotConvert(repository, "it is not of the plain Llama or Qwen2 architecture");
  const splitting = JSON.stringify(tokenizer.pre_tokenizer ?? null);
  const splitter = Object.entries(SPLITTERS).find(([, mark]) => splitting.includes(mark))?.[0];
  if (tokenizer.model?.type !== "BPE" || !splitter)
    throw cannotConvert(repository, "its tokenizer is of an unknown kind");

  const tokens = Array.from({ length: config.vocab_size }, (_, id) => `[PAD${id}]`);
  const types = new Int32Array(tokens.length).fill(TOKEN.unused);
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) [tokens[id], types[id]] = [token, TOKEN.normal];
  for (const { id, content, special } of tokenizer.added_tokens ?? [])
    [tokens[id], types[id]] = [content, special ? TOKEN.control : TOKEN.added];
  const idOf = (role: string): number | undefined => {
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
  };
  const template = read("chat_template.jinja") ?? settings.chat_template;
  const metadata = {
    "general.architecture": architecture,
    "general.name": path.basename(repository),
    "general.file_type": 7, // Mostly Q8_0.
    "general.quantization_version": 2,
    ...Object.fromEntries(Object.entries(shape).map(([key, value]) => [`${architecture}.${key}`, value])),
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": splitter,
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": types,
    "tokenizer.ggml.merges": tokenizer.model.merges.map((merge) => [merge].flat().join(" ")),
    "tokenizer.ggml.bos_token_id": idOf("bos"),
    "tokenizer.ggml.eos_token_id": idOf("eos"),
    "tokenizer.ggml.add_bos_token": JSON.stringify(tokenizer.post_processor ?? null).includes("SpecialToken"),
    "tokenizer.chat_template": typeof template === "string" ? template : undefined,
  };
  return { repository, metadata, interleavedHead: architecture === "llama" ? head : undefined };
}

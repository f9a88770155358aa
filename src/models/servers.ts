// How servers differ.

export interface Dialect {
  title: string;
  /** Requests that it works on at once, where it does not say. */
  slots: number;
  /** The window of its models, where it does not say. */
  window?: number;
  /** Whether it might drop part of a long prompt without saying so. */
  truncates?: boolean;
  /** Its name for the limit on a reply, if that is not `max_tokens`. */
  limit?: string;
  /** What greedy decoding needs beside `temperature: 0`. */
  greedy?: Record<string, unknown>;
  /** Whether an empty reply means that the provider behind it failed. */
  emptyIsFailure?: boolean;
  /** Fields for every request. */
  always?: Record<string, unknown>;
}

const FIRST_TOKEN_ONLY = { top_k: 1, seed: 1 };

export const DIALECTS = {
  ollama: { title: "Ollama", slots: 1, truncates: true },
  llamacpp: { title: "llama.cpp", slots: 1, greedy: FIRST_TOKEN_ONLY },
  lmstudio: { title: "LM Studio", slots: 1, window: 16_384, truncates: true, greedy: FIRST_TOKEN_ONLY },
  vllm: { title: "vLLM", slots: 8 },
  openrouter: {
    title: "OpenRouter",
    slots: 8,
    emptyIsFailure: true,
    always: { plugins: [{ id: "context-compression", enabled: false }] },
  },
  openai: { title: "OpenAI", slots: 8, window: 128_000, limit: "max_completion_tokens" },
  hosted: { title: "an OpenAI-compatible server", slots: 4 },
  local: { title: "an OpenAI-compatible server", slots: 1 },
} satisfies Record<string, Dialect>;

export type ServerKind = keyof typeof DIALECTS;

/** Services that are known by their address. */
export const HOSTS: Record<string, ServerKind> = { "api.openai.com": "openai", "openrouter.ai": "openrouter" };

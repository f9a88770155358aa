import { randomInt } from "node:crypto";
import fs from "node:fs";
import { availableParallelism } from "node:os";
import { PassThrough } from "node:stream";
import { pathToFileURL } from "node:url";
import { type JsonSchema, type Message, RequestRefused } from "../../core/chat.ts";
import { explain, PawlError } from "../../core/errors.ts";
import type { BackendRequest, Delta, ModelBackend } from "../backend.ts";
import { identify } from "../identity.ts";
import { engineEntry, locateWeights } from "./prepare.ts";
import { onFreeCores } from "./threads.ts";

const DEFAULT_WINDOW = 16_384;
const EMBEDDING_WINDOW = 1024;
/** For a model whose file names none. Low, as most of an edit is copied text. */
const DEFAULT_TEMPERATURE = 0.2;
/** Kept free, as the library drops old turns when the window fills. */
const SPARE_TOKENS = 8;

let started: Promise<{ library: Library; llama: Llama }> | undefined;

export async function embeddedBackend(source: string): Promise<ModelBackend> {
  const { name, file } = locateWeights(source);
  if (!fs.existsSync(engineEntry()) || !fs.existsSync(file))
    throw new PawlError(`The embedded engine is not set up for ${name}.`, "`pawl run --yes` downloads what it needs.");
  try {
    started ??= start();
    const { library, llama } = await started;
    const model = await llama.loadModel({ modelPath: file });
    const engine = new Engine(library, llama, model);
    const { general } = model.fileInfo.metadata;
    return {
      title: "the embedded engine",
      identity: identify(name, general.name, general.basename),
      knowsWeights: true,
      window: Math.min(DEFAULT_WINDOW, model.trainContextSize),
      largestWindow: model.trainContextSize,
      slots: 1,
      tools: false,
      listing: { served: true },
      stream: (call) => engine.stream(call),
      embed: (texts, signal) => engine.embed(texts, signal),
    };
  } catch (error) {
    throw new PawlError(`The embedded engine cannot load ${file} (${explain(error)}).`, "Choose another GGUF model.");
  }
}

async function start(): Promise<{ library: Library; llama: Llama }> {
  const library: Library = await import(pathToFileURL(engineEntry()).href);
  const llama = await library.getLlama({ build: "never", logLevel: "disabled", progressLogs: false });
  // Its default of at least four threads is very slow on fewer cores.
  llama.maxThreads = Math.min(llama.cpuMathCores, availableParallelism());
  return { library, llama };
}

/** Keeps one context, so that a request pays only for what follows the prefix that it shares with the last. */
class Engine {
  #open?: { chat: Chat; window: number };
  #embedding?: Promise<EmbeddingContext>;
  #idle: Promise<void> = Promise.resolve();

  constructor(
    readonly library: Library,
    readonly llama: Llama,
    readonly model: LoadedModel,
  ) {}

  stream(call: BackendRequest): AsyncIterable<Delta> {
    const deltas = new PassThrough({ objectMode: true });
    const failure = (error: unknown): Error =>
      error instanceof RequestRefused
        ? error
        : new PawlError(`The embedded engine failed (${explain(error)}).`, "Try a smaller model or `window`.");
    // A request that was cut short may still be finishing its last batch.
    this.#idle = this.#idle
      .then(() => this.#generate(call, (delta) => deltas.write(delta)))
      .then(
        () => void deltas.end(),
        (error) => void deltas.destroy(failure(error)),
      );
    return deltas;
  }

  async embed(texts: string[], signal: AbortSignal): Promise<unknown[]> {
    // An encoder must see a whole text in one batch.
    const size = Math.min(EMBEDDING_WINDOW, this.model.trainContextSize);
    this.#embedding ??= this.model.createEmbeddingContext({ contextSize: size, batchSize: size });
    const vectors: unknown[] = [];
    try {
      for (const text of texts) {
        signal.throwIfAborted();
        vectors.push((await (await this.#embedding).getEmbeddingFor(text)).vector);
      }
    } catch (error) {
      if (/Input is longer than/.test(explain(error))) throw new RequestRefused("overflow", explain(error));
      throw new PawlError(`The embedded engine cannot embed (${explain(error)}).`, "Choose an embedding model.");
    }
    return vectors;
  }

  async #generate(call: BackendRequest, send: (delta: Delta) => void): Promise<void> {
    const { messages, tools, schema, sampling, maxTokens = Infinity, window, signal } = call;
    if (tools?.length) throw new RequestRefused("no-tools", "The embedded engine makes no tool calls.");
    const chat = await this.#chat(window);
    const history: EngineMessage[] = [...messages.map(toEngineMessage), { type: "model", response: [] }];
    const { contextText } = chat.chatWrapper.generateContextState({ chatHistory: history });
    const inputTokens = contextText.tokenize(this.model.tokenizer).length;
    const room = window - inputTokens - SPARE_TOKENS;
    if (room < 1) throw new RequestRefused("overflow", `${inputTokens} tokens do not fit a window of ${window}.`);

    const own = this.model.fileInfo.metadata.general.sampling;
    let outputTokens = 0;
    const options = {
      signal,
      stopOnAbortSignal: true,
      maxTokens: Math.min(maxTokens, room),
      grammar: schema && (await this.llama.createGrammarForJsonSchema(forGrammar(schema))),
      temperature: sampling === "greedy" ? 0 : (sampling?.temperature ?? own?.temp ?? DEFAULT_TEMPERATURE),
      topP: own?.top_p,
      budgets: call.effort === "none" ? { thoughtTokens: 0 } : undefined,
      // The library's own seed is the time in seconds, which attempts could share.
      seed: (sampling !== "greedy" ? sampling?.seed : 0) ?? randomInt(2 ** 31),
      // An edit has to repeat the code that it changes.
      repeatPenalty: false,
      onResponseChunk: ({ type, text, tokens }: Chunk) => {
        outputTokens += tokens.length;
        send({ ...(type ? { thought: { field: "thinking", text } } : { text }), usage: { inputTokens, outputTokens } });
      },
    };
    const { metadata } = await onFreeCores(this.llama, () => chat.generateResponse(history, options));
    send({ end: metadata.stopReason === "maxTokens" ? "length" : "complete", usage: { inputTokens, outputTokens } });
  }

  async #chat(window: number): Promise<Chat> {
    if (this.#open?.window === window) return this.#open.chat;
    await this.#open?.chat.context.dispose();
    this.#open = undefined;
    const context = await this.model.createContext({ contextSize: window });
    this.#open = { chat: new this.library.LlamaChat({ contextSequence: context.getSequence() }), window };
    return this.#open.chat;
  }
}

function toEngineMessage({ role, content }: Message): EngineMessage {
  if (role === "assistant") return { type: "model", response: [content] };
  return { type: role === "system" ? "system" : "user", text: content };
}

/** The library knows alternatives only as `oneOf`. */
function forGrammar(schema: JsonSchema): object {
  return JSON.parse(JSON.stringify(schema).replaceAll('"anyOf":[', '"oneOf":['));
}

// The part of node-llama-cpp that Pawl uses. It is installed on first use, so its own types are not available.

interface Library {
  getLlama(options: object): Promise<Llama>;
  LlamaChat: new (options: { contextSequence: unknown }) => Chat;
}

interface Llama {
  maxThreads: number;
  cpuMathCores: number;
  loadModel(options: { modelPath: string }): Promise<LoadedModel>;
  createGrammarForJsonSchema(schema: object): Promise<unknown>;
}

interface LoadedModel {
  trainContextSize: number;
  tokenizer: unknown;
  fileInfo: {
    metadata: { general: { name?: string; basename?: string; sampling?: { temp?: number; top_p?: number } } };
  };
  createContext(options: { contextSize: number }): Promise<{ getSequence(): unknown }>;
  createEmbeddingContext(options: { contextSize: number; batchSize: number }): Promise<EmbeddingContext>;
}

interface EmbeddingContext {
  getEmbeddingFor(text: string): Promise<{ vector: readonly number[] }>;
}

type EngineMessage = { type: "system" | "user"; text: string } | { type: "model"; response: string[] };

interface Chunk {
  /** Set for thinking. */
  type?: "segment";
  text: string;
  tokens: number[];
}

interface Chat {
  context: { dispose(): Promise<void> };
  chatWrapper: {
    generateContextState(options: { chatHistory: EngineMessage[] }): {
      contextText: { tokenize(tokenizer: unknown): number[] };
    };
  };
  generateResponse(history: EngineMessage[], options: object): Promise<{ metadata: { stopReason: string } }>;
}

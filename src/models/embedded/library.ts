// The part of node-llama-cpp that Pawl uses. It is no dependency, so its own types are not at hand.

export interface Library {
  getLlama(options: object): Promise<Llama>;
  LlamaChat: new (options: { contextSequence: unknown }) => Chat;
}

export interface Llama {
  maxThreads: number;
  cpuMathCores: number;
  loadModel(options: { modelPath: string }): Promise<LoadedModel>;
  createGrammarForJsonSchema(schema: object): Promise<unknown>;
}

export interface LoadedModel {
  trainContextSize: number;
  tokenizer: unknown;
  fileInfo: { metadata: { general: { name?: string; basename?: string } } };
  createContext(options: { contextSize: number }): Promise<{ getSequence(): unknown }>;
  createEmbeddingContext(options: { contextSize: number; batchSize: number }): Promise<EmbeddingContext>;
}

export interface EmbeddingContext {
  getEmbeddingFor(text: string): Promise<{ vector: readonly number[] }>;
}

export type EngineMessage = { type: "system" | "user"; text: string } | { type: "model"; response: string[] };

export interface Chunk {
  /** Set for thinking. */
  type?: "segment";
  text: string;
  tokens: number[];
}

export interface Chat {
  context: { dispose(): Promise<void> };
  chatWrapper: {
    generateContextState(options: { chatHistory: EngineMessage[] }): {
      contextText: { tokenize(tokenizer: unknown): number[] };
    };
  };
  generateResponse(history: EngineMessage[], options: object): Promise<{ metadata: { stopReason: string } }>;
}

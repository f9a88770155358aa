import { createHash } from "node:crypto";
import { createEntry } from "../../src/memory/entry.ts";
import { Memory } from "../../src/memory/memory.ts";
import { createEmbedder } from "../../src/models/embed.ts";
import { json, lane, server } from "../models/server.ts";
import { never } from "../support/folders.ts";

/** Counts words, and takes "money" for "cents". Other `weights` give another space of the same size. */
export function vectorOf(text, weights = "") {
  const vector = new Array(256).fill(0);
  for (const word of text.toLowerCase().replace("money", "cents").match(/\w+/g) ?? ["-"])
    vector[createHash("sha1").update(`${weights}${word}`).digest()[0]] += 1;
  return vector;
}

/** An OpenAI-compatible embedding server. Its `weights` can be swapped, and `before` can answer in its place. */
export async function embeddingServer() {
  const state = { weights: "", before: undefined };
  const on = await server(undefined, {
    "/v1/embeddings": async (response, { body }) => {
      const data = body.input.map((text, index) => ({ index, embedding: vectorOf(text, body.model + state.weights) }));
      ((await state.before?.(body)) ?? json({ data: data.reverse() }))(response);
    },
  });
  const embedder = (model) => createEmbedder(lane(on, { name: "embed", model }), { emit() {} });
  return Object.assign(state, { url: on.url, embedder });
}

export function memoryAt(dir, options = {}) {
  const warnings = [];
  const memory = new Memory(dir, { signal: never, warn: (text) => warnings.push(text), ...options });
  return Object.assign(memory, {
    warnings,
    note: async (...texts) => memory.add(await Promise.all(texts.map((text) => createEntry({ text })))),
    find: async (query) => (await memory.search(query, 8)).map((hit) => hit.text),
    texts: async () => (await memory.entries()).map((entry) => entry.text).sort(),
  });
}

// What memory finds with a real embedding model, and how long a search takes at size.
import fs from "node:fs";
import { loadavg, tmpdir } from "node:os";
import path from "node:path";
import { rate } from "../src/core/statistics.ts";
import { createEntry, type MemoryEntry } from "../src/memory/entry.ts";
import { Memory } from "../src/memory/memory.ts";
import { isRelevant } from "../src/memory/rank.ts";
import { createEmbedder, type Embedder } from "../src/models/embed.ts";
import set from "./memory/paraphrases.json" with { type: "json" };
import { writeReceipt } from "./support/receipt.ts";

const COMMANDS = {
  recall: "npm run bench -- memory recall <embedding model> <base URL>",
  speed: "npm run bench -- memory speed",
};
const FIRST = 5;
const SIZES = [10_000, 100_000];
const DIMENSIONS = 384;
const TOPICS = 500;
const QUERIES = 40;

const [mode, model, base_url] = process.argv.slice(2);
const signal = new AbortController().signal;
const root = fs.mkdtempSync(path.join(tmpdir(), "pawl-memory-"));
const open = (name: string, embedder?: Embedder): Memory =>
  new Memory(path.join(root, name), { embedder, signal, warn: console.warn });

async function recall(memory: Memory): Promise<object> {
  const share = async (queries: string[], isHit: (texts: string[], at: number) => boolean, sift = false) => {
    let hits = 0;
    for (const [at, query] of queries.entries()) {
      const found = (await memory.search(query, FIRST)).filter((hit) => !sift || isRelevant(query, hit));
      const texts = found.slice(0, FIRST).map(({ text }) => text);
      hits += Number(isHit(texts, at));
    }
    return { hits, of: queries.length, ...rate(hits, queries.length) };
  };
  const [paraphrases, keywords] = [1, 2].map((column) => set.rows.map((row) => row[column]));
  const hasAnswer = (texts: string[], at: number): boolean => texts.includes(set.rows[at][0]);
  return {
    paraphrases: await share(paraphrases, hasAnswer),
    keywords: await share(keywords, hasAnswer),
    paraphrasesShownToAuthor: await share(paraphrases, hasAnswer, true),
    unrelatedShownAnything: await share(set.unrelated, (texts) => texts.length > 0, true),
  };
}

/** Seeded, from 0 to 1. */
function generator(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/** Twenty words from a vocabulary of 20,000, the common ones far more often than the rest. */
function sentence(serial: number, words = 20): string {
  const random = generator(serial);
  return [serial, ...Array.from({ length: words }, () => `w${Math.floor(20_000 ** random()).toString(36)}`)].join(" ");
}

/** Vectors in clusters, for timing alone: they cost the index what real ones do, and mean nothing. */
const clustered: Embedder = async (texts) => ({
  space: { provider: "bench", model: "clusters", size: DIMENSIONS, fingerprint: [1], floor: 0 },
  vectors: texts.map((text) => {
    const serial = Number.parseInt(text, 10);
    const [topic, own] = [generator(serial % TOPICS), generator(serial + TOPICS)];
    return new Float32Array(DIMENSIONS).map(() => topic() + own() - 1);
  }),
});

async function timeSearches(memory: Memory, size: number): Promise<object> {
  const times: number[] = [];
  let found = 0;
  let cpu = process.cpuUsage();
  for (let at = 0; at <= QUERIES; at++) {
    if (at === 1) cpu = process.cpuUsage();
    const serial = (at * 7919) % size;
    const began = performance.now();
    const hits = await memory.search(sentence(serial, 8), 8);
    times.push(Number((performance.now() - began).toFixed(1)));
    found += Number(at > 0 && hits.slice(0, FIRST).some(({ text }) => text === sentence(serial)));
  }
  const { user, system } = process.cpuUsage(cpu);
  const meanCpuMs = Number(((user + system) / 1000 / QUERIES).toFixed(1));
  const [firstMs, ...rest] = times;
  rest.sort((a, b) => a - b);
  return { firstMs, medianMs: rest[QUERIES / 2], p95Ms: rest[QUERIES * 0.95], meanCpuMs, found, queries: QUERIES };
}

try {
  if (mode === "recall" && model) {
    const embedder = createEmbedder({ name: "embed", model, base_url, fallback: [] }, { emit: console.warn });
    await open("recall", embedder).add(await Promise.all(set.rows.map(([text]) => createEntry({ text }))));
    const { provider, digest, size } = (await embedder([], signal)).space;
    const figures = { words: await recall(open("recall")), hybrid: await recall(open("recall", embedder)) };
    console.log(JSON.stringify(figures));
    const about = { embedder: { provider, model, digest, size }, labels: "model-labelled", recallAt: FIRST };
    writeReceipt("memory-recall", COMMANDS.recall, { ...about, ...figures });
  } else if (mode === "speed") {
    const sizes = [];
    for (const size of SIZES) {
      const entries: MemoryEntry[] = [];
      for (let serial = 0; serial < size; serial++) entries.push(await createEntry({ text: sentence(serial) }));
      await open(`${size}`, clustered).add(entries);
      // Past one compaction, with rows that no index covers, as a memory in use is.
      for (const repeat of entries.slice(0, 20)) await open(`${size}`, clustered).add([repeat]);
      const words = await timeSearches(open(`${size}`), size);
      sizes.push({ entries: size, words, hybrid: await timeSearches(open(`${size}`, clustered), size) });
      console.log(JSON.stringify(sizes.at(-1)));
    }
    writeReceipt("memory-speed", COMMANDS.speed, { load: loadavg()[0], dimensions: DIMENSIONS, sizes });
  } else throw new Error(`Usage: ${Object.values(COMMANDS).join("\n   or: ")}`);
} finally {
  fs.rmSync(root, { recursive: true, force: true });
}

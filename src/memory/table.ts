// Every call to LanceDB is here.
import { availableParallelism } from "node:os";
import type { Table } from "@lancedb/lancedb";
import type { MemoryEntry } from "./entry.ts";
import { type Scored, splitWords } from "./rank.ts";

export type { Table };

export interface MemoryRow {
  entry: MemoryEntry;
  vector?: Float32Array;
}

const NAME = "entries";
const IDS_AT_ONCE = 2000;
/** Below this many vectors, comparing them all is quick, and exact. */
const MIN_INDEXED_VECTORS = 4096;
const PROBES = 12;
/** Added to every query, because LanceDB fails on one that has only stop words. */
const NO_WORD = "0no0entry0holds0this0";

async function loadLanceDb(): Promise<typeof import("@lancedb/lancedb")> {
  // It would log to the user's terminal.
  process.env.LANCEDB_LOG ??= "off";
  // Writing a text index deadlocks unless it has more threads than shards, which by default it lacks on three cores.
  process.env.LANCE_CPU_THREADS = String(Math.max(availableParallelism(), 2));
  process.env.LANCE_FTS_NUM_SHARDS = "1";
  return import("@lancedb/lancedb");
}

/** At `version` and read-only, or else at its latest. */
export async function openTable(dir: string, version?: number): Promise<Table> {
  const table = await (await (await loadLanceDb()).connect(dir)).openTable(NAME);
  if (version !== undefined) await table.checkout(version);
  return table;
}

/** Makes `version` the latest, so that it can be written to. */
export async function revert(table: Table, version: number): Promise<void> {
  if ((await table.version()) === version) return;
  await table.checkout(version);
  await table.restore();
}

/** A new version that holds `rows` alone, with vectors of `size` or with none. The older versions stay. */
export async function buildTable(dir: string, rows: MemoryRow[], size: number | undefined): Promise<Table> {
  const [{ connect }, arrow] = await Promise.all([loadLanceDb(), import("apache-arrow")]);
  const { Field, FixedSizeList, Float32, Schema, Utf8 } = arrow;
  const schema = new Schema([
    ...["id", "words", "entry"].map((name) => new Field(name, new Utf8())),
    ...(size ? [new Field("vector", new FixedSizeList(size, new Field("item", new Float32(), true)), true)] : []),
  ]);
  const table = await (await connect(dir)).createEmptyTable(NAME, schema, { mode: "overwrite" });
  await append(table, rows);
  await buildIndexes(table, rows.filter((row) => row.vector).length);
  return table;
}

export async function append(table: Table, rows: MemoryRow[]): Promise<void> {
  const hasVectors = (await table.schema()).fields.some(({ name }) => name === "vector");
  const records = rows.map(({ entry, vector }) => ({
    id: entry.id,
    words: splitWords(entry.text),
    entry: JSON.stringify(entry),
    ...(hasVectors && { vector: vector ?? null }),
  }));
  if (records.length > 0) await table.add(records);
}

export async function allEntries(table: Table): Promise<MemoryEntry[]> {
  return (await table.query().select(["entry"]).toArray()).map(({ entry }) => JSON.parse(entry));
}

/** Deletes the rows with these ids, and returns them. */
export async function removeRows(table: Table, ids: readonly string[]): Promise<MemoryRow[]> {
  const rows: MemoryRow[] = [];
  for (let at = 0; at < ids.length; at += IDS_AT_ONCE) {
    const quoted = ids.slice(at, at + IDS_AT_ONCE).map((id) => `'${id.replaceAll("'", "''")}'`);
    const filter = `id IN (${quoted.join(",")})`;
    const found = await table.query().where(filter).toArray();
    if (found.length > 0) await table.delete(filter);
    rows.push(...found.map(({ entry, vector }) => ({ entry: JSON.parse(entry), vector: vector?.toArray() })));
  }
  return rows;
}

/** With their BM25 scores. */
export async function searchWords(table: Table, query: string, limit: number): Promise<Scored[]> {
  const { MatchQuery } = await loadLanceDb();
  const search = table.query().fullTextSearch(new MatchQuery(`${splitWords(query)} ${NO_WORD}`, "words"));
  const found = await search.select(["entry", "_score"]).limit(limit).toArray();
  return found.map(({ entry, _score }) => ({ entry: JSON.parse(entry), value: _score }));
}

/** With their cosines. */
export async function searchVector(table: Table, vector: Float32Array, limit: number): Promise<Scored[]> {
  const search = table.vectorSearch(vector).distanceType("cosine").nprobes(PROBES);
  const found = await search.select(["entry", "_distance"]).limit(limit).toArray();
  return found.map(({ entry, _distance }) => ({ entry: JSON.parse(entry), value: 1 - _distance }));
}

/** Joins small files, and builds new indexes: LanceDB can panic as it updates a text index from which rows were deleted. */
export async function compact(table: Table, vectors: number): Promise<void> {
  for (const { name } of await table.listIndices()) await table.dropIndex(name);
  await table.optimize({ cleanupOlderThan: new Date(0) });
  await buildIndexes(table, vectors);
}

/**
 * Deletes the versions before `oldest`, and returns those that are left. This is separate from `compact`, as LanceDB turns
 * the date into an age, which it applies only once it has compacted.
 */
export async function dropBefore(table: Table, oldest: number): Promise<Set<number>> {
  const kept = (await table.listVersions()).filter(({ version }) => version >= oldest);
  const earliest = Math.min(...kept.map(({ timestamp }) => timestamp.getTime()));
  await table.optimize({ cleanupOlderThan: new Date(earliest - 1000) });
  return new Set((await table.listVersions()).map(({ version }) => version));
}

async function buildIndexes(table: Table, vectors: number): Promise<void> {
  const { Index } = await loadLanceDb();
  const text = { stem: true, removeStopWords: true, asciiFolding: true, withPosition: false, maxTokenLength: 200 };
  await table.createIndex("words", { config: Index.fts(text) });
  if (vectors < MIN_INDEXED_VECTORS) return;
  const numPartitions = Math.round(Math.sqrt(vectors) / 2);
  const config = Index.ivfFlat({ distanceType: "cosine", numPartitions, sampleRate: 64, maxIterations: 10 });
  await table.createIndex("vector", { config });
}

import path from "node:path";
import { explain, PawlError } from "../core/errors.ts";
import { listed } from "../core/text.ts";
import { describeSpace, type Embedded, type Embedder, type Space, sameSpace } from "../models/embed.ts";
import { withLock } from "../os/lock.ts";
import { type MemoryEntry, type Merge, reinforce } from "./entry.ts";
import {
  clearInbox,
  DamagedLedger,
  hasTable,
  type Ledger,
  readInbox,
  readLedger,
  type Version,
  writeLedger,
} from "./ledger.ts";
import { fuse, type Hit } from "./rank.ts";
import {
  allEntries,
  append,
  buildTable,
  compact,
  dropBefore,
  openTable,
  removeRows,
  revert,
  searchVector,
  searchWords,
  type Table,
} from "./table.ts";

interface MemoryOptions {
  embedder?: Embedder;
  signal: AbortSignal;
  warn(text: string): void;
  /** Whether an embedder that fails, or has another embedding space, is only a warning. */
  lenient?: boolean;
}

/** Vectors by the ids of their entries. */
type Vectors = { space: Space; byId: Map<string, Float32Array | undefined> };

const REINDEX = "`pawl memory reindex`";
const MIN_CANDIDATES = 40;

/** One repository's entries. Any number of processes may use them at once. */
export class Memory {
  #embedder: Embedder | undefined;
  #reading?: { version: number; table: Promise<Table> };

  constructor(
    private readonly dir: string,
    private readonly options: MemoryOptions,
  ) {
    this.#embedder = options.embedder;
  }

  /** Oldest first. */
  history(): Version[] {
    return readLedger(this.dir).versions;
  }

  /** Oldest first. */
  async entries(): Promise<MemoryEntry[]> {
    const head = this.history().at(-1);
    const entries = head?.entries ? await allEntries(await this.#read(head)) : [];
    return entries.sort((a, b) => Date.parse(a.created) - Date.parse(b.created));
  }

  /** Best first. More than `limit` may come back, so that the caller can weigh them again. */
  async search(query: string, limit: number): Promise<Hit[]> {
    const head = this.history().at(-1);
    if (!head?.entries) return [];
    const [table, embedded] = await Promise.all([
      this.#read(head),
      head.vectors > 0 ? this.#embed([query], head) : undefined,
    ]);
    if (this.#embedder && head.vectors < head.entries)
      this.options.warn(`Only words can find ${head.entries - head.vectors} of memory's entries, until ${REINDEX}.`);
    const [vector] = embedded?.vectors ?? [];
    const pool = Math.max(MIN_CANDIDATES, limit * 2);
    const [byWords, byVector] = await Promise.all([
      searchWords(table, query, pool),
      vector && searchVector(table, vector, pool),
    ]);
    return fuse(byWords, byVector, head.space?.floor);
  }

  /** Returns the entries as they are stored. */
  async add(entries: MemoryEntry[], merge: Merge = reinforce, change = "add"): Promise<MemoryEntry[]> {
    if (entries.length === 0) return [];
    const vectors = await this.#vectors(entries);
    let stored: MemoryEntry[] = [];
    await commit(this.dir, async (before) => {
      const { rows, ...after } = await this.#put(before, entries, vectors, merge);
      stored = rows;
      return { ...after, change };
    });
    return stored;
  }

  /** Moves what runs have left in the inbox into the table, each file exactly once. */
  async absorb(): Promise<void> {
    const waiting = [...readInbox(this.dir).values()].flat();
    if (waiting.length === 0) return;
    const vectors = await this.#vectors(waiting);
    await commit(this.dir, async (before) => {
      const inbox = readInbox(this.dir);
      if (inbox.size === 0) return undefined;
      const after = await this.#put(before, [...inbox.values()].flat(), vectors, reinforce);
      return { ...after, change: "learn", absorbed: [...inbox.keys()] };
    });
  }

  async forget(ids: string[]): Promise<void> {
    await commit(this.dir, async ({ head, open }) => {
      const table = await open();
      const gone = new Set((table ? await removeRows(table, ids) : []).map(({ entry }) => entry.id));
      const unknown = ids.filter((id) => !gone.has(id));
      if (!table || unknown.length > 0)
        throw new PawlError(`Memory has no entry ${listed(unknown)}.`, "`pawl memory list` shows the ids.");
      return { change: `forget ${listed(ids, 2)}`, table, space: head?.space };
    });
  }

  /** Rebuilds every vector and index. Others can read and write until the moment that it switches. */
  async reindex(): Promise<Version | undefined> {
    const { embedder, signal } = this.options;
    const read = async (head: Version | undefined): Promise<MemoryEntry[]> =>
      hasTable(this.dir) ? allEntries(await openTable(this.dir, head?.table)) : [];
    const known = await read(readLedgerOrEmpty(this.dir).versions.at(-1));
    const vectors = embedder && byId(known, await embedder(entryTexts(known), signal));
    const work = async ({ head }: CommitInput): Promise<CommitOutput> => {
      const entries = await read(head);
      const late = entries.filter(({ id }) => !vectors?.byId.has(id));
      const more = embedder && late.length > 0 ? byId(late, await embedder(entryTexts(late), signal)) : undefined;
      if (vectors && more && !sameSpace(vectors.space, more.space)) throw mismatch(vectors.space, more.space);
      const rows = entries.map((entry) => ({ entry, vector: vectors?.byId.get(entry.id) ?? more?.byId.get(entry.id) }));
      return { change: "reindex", table: await buildTable(this.dir, rows, vectors?.space.size), space: vectors?.space };
    };
    return commit(this.dir, work, readLedgerOrEmpty);
  }

  /** Copies an older version as the newest. By default it takes the one before the last. */
  restore(version?: number): Promise<Version | undefined> {
    return commit(this.dir, async ({ ledger: { versions } }) => {
      const wanted = version === undefined ? versions.at(-2) : versions.find((one) => one.version === version);
      if (!wanted)
        throw new PawlError(`Memory has no version ${version ?? "before this"}.`, "`pawl memory history` lists them.");
      const table = await openTable(this.dir);
      await revert(table, wanted.table);
      return { change: `restore ${wanted.version}`, table, space: wanted.space };
    });
  }

  async #put(
    { head, open }: CommitInput,
    entries: MemoryEntry[],
    given: Vectors | undefined,
    merge: Merge,
  ): Promise<Omit<CommitOutput, "change"> & { rows: MemoryEntry[] }> {
    // Check again: a reindex may have happened since the vectors were made.
    const vectors = given && (await this.#tolerate(async () => checkSpace(head, given)));
    const table = head?.entries ? await open() : undefined;
    const space = table ? head?.space : vectors?.space;
    const known = table ? await removeRows(table, [...new Set(entries.map(({ id }) => id))]) : [];
    const merged = new Map(known.map((row) => [row.entry.id, row]));
    for (const entry of entries) {
      const row = merged.get(entry.id);
      const vector = row?.vector ?? (space && vectors?.byId.get(entry.id));
      merged.set(entry.id, { entry: row ? merge(row.entry, entry) : entry, vector });
    }
    const rows = [...merged.values()];
    if (table) await append(table, rows);
    return {
      table: table ?? (await buildTable(this.dir, rows, space?.size)),
      space,
      added: table && rows.length,
      rows: rows.map(({ entry }) => entry),
    };
  }

  async #vectors(entries: MemoryEntry[]): Promise<Vectors | undefined> {
    const head = this.history().at(-1);
    if (head?.entries && !head.space) return undefined;
    // A long import should not be embedded before it is refused.
    if (entries.length > MIN_CANDIDATES) await this.#embed([], head);
    const embedded = await this.#embed(entryTexts(entries), head);
    return embedded && byId(entries, embedded);
  }

  async #embed(texts: string[], head: Version | undefined): Promise<Embedded | undefined> {
    const embedder = this.#embedder;
    return embedder && this.#tolerate(async () => checkSpace(head, await embedder(texts, this.options.signal)));
  }

  async #tolerate<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!this.options.lenient || this.options.signal.aborted) throw error;
      this.#embedder = undefined;
      this.options.warn(`Memory goes on without vectors. ${explain(error)}`);
      return undefined;
    }
  }

  /** Kept open, with the indexes that it has loaded, until there is a newer version. */
  #read({ table: version }: Version): Promise<Table> {
    if (this.#reading?.version !== version) this.#reading = { version, table: openTable(this.dir, version) };
    return this.#reading.table;
  }
}

const entryTexts = (entries: MemoryEntry[]): string[] => entries.map(({ text }) => text);

function byId(entries: MemoryEntry[], { space, vectors }: Embedded): Vectors {
  return { space, byId: new Map(entries.map(({ id }, at) => [id, vectors[at]])) };
}

/** An empty memory takes any space. */
function checkSpace<T extends { space: Space }>(head: Version | undefined, given: T): T {
  if (head?.space && head.entries > 0 && !sameSpace(head.space, given.space)) throw mismatch(head.space, given.space);
  return given;
}

function mismatch(stored: Space, given: Space): PawlError {
  const [old, now] = [describeSpace(stored), describeSpace(given)];
  const other = old === now ? "other weights now answer to that name" : `the embed lane is ${now}`;
  return new PawlError(`Memory was embedded by ${old}, but ${other}.`, `Go back to that model, or run ${REINDEX}.`);
}

// Makes each change to a memory atomic, however many of LanceDB's own commits it takes.

const MAX_VERSIONS = 50;
const COMPACT_EVERY = 16;
/** Each search reads the rows that no index covers. */
const MAX_UNINDEXED = 256;
/** Unindexed rows are scored by other statistics, which skews the ranking in a table this small. */
const SMALL_TABLE_ROWS = 24;

interface CommitInput {
  ledger: Ledger;
  head?: Version;
  /** The table as the last committed change left it. Undefined for a new memory. */
  open(): Promise<Table | undefined>;
}

interface CommitOutput {
  change: string;
  table: Table;
  space: Space | undefined;
  /** How many rows were appended. */
  added?: number;
  absorbed?: string[];
}

/** Lets `work` change the table, as the only writer, and commits a new version unless it returns nothing. */
function commit(
  dir: string,
  work: (before: CommitInput) => Promise<CommitOutput | undefined>,
  read: typeof readLedger = readLedger,
): Promise<Version | undefined> {
  return withLock(path.join(dir, "lock"), async () => {
    const ledger = read(dir);
    clearInbox(dir, ledger.absorbed);
    const head = ledger.versions.at(-1);
    const open = async (): Promise<Table | undefined> => {
      if (!head) return undefined;
      const table = await openTable(dir);
      await revert(table, head.table);
      return table;
    };
    // From here on, a table without a ledger is one whose ledger was lost.
    if (!head && !hasTable(dir)) writeLedger(dir, ledger);
    const after = await work({ ledger, head, open });
    if (!after) return head;

    const { change, table, space, added = 0, absorbed = [] } = after;
    const version = (head?.version ?? 0) + 1;
    const entries = await table.countRows();
    const vectors = space ? await table.countRows("vector IS NOT NULL") : 0;
    const isDue = version % COMPACT_EVERY === 0 || added > MAX_UNINDEXED;
    if (isDue || (added > 0 && entries <= SMALL_TABLE_ROWS)) await compact(table, vectors);
    const at = new Date().toISOString();
    const next = { version, at, change, entries, vectors, space, table: await table.version() };
    const versions = [...ledger.versions, next].slice(-MAX_VERSIONS);
    writeLedger(dir, { versions, absorbed });
    clearInbox(dir, absorbed);
    if (isDue) {
      const left = await dropBefore(table, Math.min(...versions.map((one) => one.table)));
      writeLedger(dir, { versions: versions.filter((one) => left.has(one.table)), absorbed });
    }
    return next;
  });
}

/** Reads a damaged ledger as an empty one. */
function readLedgerOrEmpty(dir: string): Ledger {
  try {
    return readLedger(dir);
  } catch (error) {
    if (error instanceof DamagedLedger) return { versions: [], absorbed: [] };
    throw error;
  }
}

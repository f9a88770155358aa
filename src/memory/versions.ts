// Makes each change to a memory atomic, however many of LanceDB's own commits it takes.
import path from "node:path";
import type { Space } from "../models/embed.ts";
import { withLock } from "../os/lock.ts";
import { clearInbox, DamagedLedger, hasTable, type Ledger, readLedger, type Version, writeLedger } from "./ledger.ts";
import { compact, dropBefore, openTable, revert, type Table } from "./table.ts";

const MAX_VERSIONS = 50;
const COMPACT_EVERY = 16;
/** Each search reads the rows that no index covers. */
const MAX_UNINDEXED = 256;
/** Unindexed rows are scored by other statistics, which skews the ranking in a table this small. */
const SMALL_TABLE_ROWS = 24;

export interface CommitInput {
  ledger: Ledger;
  head?: Version;
  /** The table as the last committed change left it. Undefined for a new memory. */
  open(): Promise<Table | undefined>;
}

export interface CommitOutput {
  change: string;
  table: Table;
  space: Space | undefined;
  /** How many rows were appended. */
  added?: number;
  absorbed?: string[];
}

/** Lets `work` change the table, as the only writer, and commits a new version unless it returns nothing. */
export function commit(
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
export function readLedgerOrEmpty(dir: string): Ledger {
  try {
    return readLedger(dir);
  } catch (error) {
    if (error instanceof DamagedLedger) return { versions: [], absorbed: [] };
    throw error;
  }
}

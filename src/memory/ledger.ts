// The part of a memory that is plain files, so that it can be read and added to without loading LanceDB.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { checkVersion, PawlError } from "../core/errors.ts";
import { tryJson } from "../core/json.ts";
import type { Space } from "../models/embed.ts";
import { listFolder, readText, writeWhole } from "../os/files.ts";
import type { MemoryEntry } from "./entry.ts";

const FORMAT = 1;

const versionSchema = z.object({
  version: z.int(),
  at: z.string(),
  change: z.string(),
  entries: z.int(),
  /** How many of the entries have a vector. */
  vectors: z.int(),
  space: z.custom<Space>((space) => Array.isArray(Object(space).fingerprint)).optional(),
  /** LanceDB's own version number. Its versions in between are partial changes, which are never read. */
  table: z.int(),
});

const ledgerSchema = z.object({
  /** Oldest first. */
  versions: z.array(versionSchema),
  /** The inbox files that are already in the table, in case a crash has left them behind. */
  absorbed: z.array(z.string()),
});

export type Version = z.output<typeof versionSchema>;
export type Ledger = z.output<typeof ledgerSchema>;

export class DamagedLedger extends PawlError {}

const ledgerFile = (dir: string): string => path.join(dir, "ledger.json");
const inboxDir = (dir: string): string => path.join(dir, "inbox");

export const hasTable = (dir: string): boolean => fs.existsSync(path.join(dir, "entries.lance"));

export function readLedger(dir: string): Ledger {
  // Check this first: the first writer makes the ledger before the table.
  const isExpected = hasTable(dir);
  const text = readText(ledgerFile(dir));
  if (text === undefined && !isExpected) return { versions: [], absorbed: [] };
  const stored = tryJson<{ format?: number }>(text);
  checkVersion(`The memory in ${dir}`, stored?.format, FORMAT);
  const { data } = ledgerSchema.safeParse(stored);
  if (!data) throw new DamagedLedger(`${ledgerFile(dir)} is damaged.`, "`pawl memory reindex` rebuilds it.");
  return data;
}

/** The commit point: a change counts only once this has written it. */
export function writeLedger(dir: string, ledger: Ledger): void {
  writeWhole(ledgerFile(dir), JSON.stringify({ format: FORMAT, ...ledger }));
}

export function isEmpty(dir: string): boolean {
  return !readLedger(dir).versions.at(-1)?.entries && inboxNames(dir).length === 0;
}

/** Leaves entries for whoever opens the memory next. It waits for no lock and no model. */
export function addToInbox(dir: string, entries: MemoryEntry[]): void {
  const name = `${Date.now()}-${randomUUID()}.json`;
  writeWhole(path.join(inboxDir(dir), name), JSON.stringify({ format: FORMAT, entries }));
}

/** The waiting entries, by file name. */
export function readInbox(dir: string): Map<string, MemoryEntry[]> {
  const files = inboxNames(dir).flatMap((name) => {
    const file = tryJson<{ format?: number; entries?: MemoryEntry[] }>(readText(path.join(inboxDir(dir), name)));
    return file?.format === FORMAT && file.entries ? [[name, file.entries] as const] : [];
  });
  return new Map(files);
}

export function clearInbox(dir: string, names: readonly string[]): void {
  for (const name of names) fs.rmSync(path.join(inboxDir(dir), path.basename(name)), { force: true });
}

function inboxNames(dir: string): string[] {
  const names = listFolder(inboxDir(dir)).map(({ name }) => name);
  return names.filter((name) => name.endsWith(".json")).sort();
}

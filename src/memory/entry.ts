import * as z from "zod";
import { sha256 } from "../core/digest.ts";
import { PawlError } from "../core/errors.ts";
import { findSecrets } from "../core/secrets.ts";
import { printable } from "../core/text.ts";

export const MAX_CHARS = 2000;

/** The weight of one occurrence of each kind of entry, from 0 to 1. */
const STRENGTH = { note: 1, correction: 0.9, fix: 0.7, review: 0.6, command: 0.5, success: 0.4 };

export const draftSchema = z.object({
  text: z.string(),
  kind: z.enum(Object.keys(STRENGTH) as [keyof typeof STRENGTH]).default("note"),
  /** The run that first taught it. */
  run: z.string().max(40).optional(),
  strength: z.number().min(0).max(1).optional(),
  count: z.int().positive().default(1),
  /** The code that it is about: for each path, the blobs that it applies to. An empty list means any. */
  files: z.record(z.string(), z.array(z.string())).default({}),
  created: z.iso.datetime().optional(),
});

export type MemoryDraft = z.input<typeof draftSchema>;

export interface MemoryEntry extends z.output<typeof draftSchema> {
  /** A hash of its text, so that a repeat is the same entry. */
  id: string;
  strength: number;
  created: string;
}

/** Throws for a text that must not be stored. */
export async function createEntry(draft: MemoryDraft): Promise<MemoryEntry> {
  const { text: given, kind, strength = STRENGTH[kind], created, ...rest } = draftSchema.parse(draft);
  const text = printable(given.replace(/\r\n?/g, "\n")).normalize().trim();
  if (!text) throw new PawlError("The note is empty.", "Give its text.");
  if (text.length > MAX_CHARS) throw new PawlError(`The note is over ${MAX_CHARS} characters.`, "Split it up.");
  const [secret] = await findSecrets(text);
  if (secret) throw new PawlError(`The note holds ${secret.kind}.`, "Take it out: memory is sent to models.");
  const id = sha256(text.toLowerCase().replace(/\s+/g, " ")).slice(0, 12);
  return { id, text, kind, strength, ...rest, created: created ?? new Date().toISOString() };
}

/** Combines a stored entry with a repeat of it. */
export type Merge = (known: MemoryEntry, again: MemoryEntry) => MemoryEntry;

/** For a new occurrence, which adds to the evidence. */
export const reinforce: Merge = (known, again) => ({
  ...known,
  strength: Number((1 - (1 - known.strength) * (1 - again.strength)).toFixed(4)),
  count: known.count + again.count,
  files: { ...known.files, ...again.files },
});

/** For an imported copy, which is not new evidence. */
export const reconcile: Merge = (known, again) => (again.count > known.count ? again : known);

const FADED = 0.5;

/** 1 while the entry's code is as it was, less as that changes, and 0 once it is all gone. */
export function freshness({ files }: MemoryEntry, blobs: ReadonlyMap<string, string>): number {
  const each = Object.entries(files).map(([path, known]): number => {
    const blob = blobs.get(path);
    return blob === undefined ? 0 : known.length === 0 || known.includes(blob) ? 1 : FADED;
  });
  return each.length === 0 ? 1 : each.reduce((sum, one) => sum + one) / each.length;
}

// What the `pawl memory` commands do.
import fs from "node:fs";
import path from "node:path";
import { optionalLane } from "../../config/lanes.ts";
import { checkVersion, errorCode, explain, PawlError } from "../../core/errors.ts";
import { decodeText } from "../../core/text.ts";
import { createEntry, draftSchema, MAX_CHARS, type MemoryEntry, reconcile } from "../../memory/entry.ts";
import type { Version } from "../../memory/ledger.ts";
import { Memory } from "../../memory/memory.ts";
import { type Hit, weigh } from "../../memory/rank.ts";
import { discoverLanes } from "../../models/discover.ts";
import { createEmbedder, describeSpace, type Embedder } from "../../models/embed.ts";
import { blobsByPath, memoryDir } from "../../run/memory.ts";
import { type Caller, openProject, type Project } from "../../run/project.ts";
import { readUpTo } from "../shared/task.ts";

export type VersionSummary = Omit<Version, "space" | "table"> & { embedder?: string };

/** With `yes`, the embedded engine may be downloaded without a question. */
type MemoryCaller = Caller & { yes?: boolean };

const EXPORT_VERSION = 1;
const MAX_MEBIBYTES = 256;

export const addNote = async (caller: MemoryCaller, text: string): Promise<MemoryEntry> => {
  const entry = await createEntry({ text });
  return withMemory(caller, async (memory) => (await memory.add([entry], undefined, `add ${entry.id}`))[0] ?? entry);
};

export const search = (caller: MemoryCaller, query: string, limit: number): Promise<Hit[]> =>
  withMemory(caller, async (memory, project) => {
    const hits = await memory.search(query.slice(0, MAX_CHARS), limit);
    return (await weigh(hits, async () => blobsByPath(project, await project.store.snapshot()))).slice(0, limit);
  });

export const list = (caller: MemoryCaller): Promise<MemoryEntry[]> => withMemory(caller, (memory) => memory.entries());
export const forget = (caller: MemoryCaller, ids: string[]): Promise<void> =>
  withMemory(caller, (memory) => memory.forget(ids));
export const history = (caller: MemoryCaller): Promise<VersionSummary[]> =>
  withMemory(caller, async (memory) => memory.history().map(describeVersion));
export const reindex = (caller: MemoryCaller): Promise<VersionSummary> =>
  withMemory(caller, async (memory) => describeVersion(await memory.reindex()));

/** Leaves the inbox alone: absorbing it would add a version, and so change which one is restored by default. */
export const restore = (caller: MemoryCaller, version?: number): Promise<VersionSummary> =>
  withMemory(caller, async (memory) => describeVersion(await memory.restore(version)), { absorb: false });

export async function exportTo(
  caller: MemoryCaller,
  file?: string,
): Promise<{ version: number; entries: MemoryEntry[] }> {
  const exported = { version: EXPORT_VERSION, entries: await list(caller) };
  try {
    if (file)
      fs.writeFileSync(path.resolve(caller.cwd, file), `${JSON.stringify(exported, null, 2)}\n`, { flag: "wx" });
  } catch (error) {
    const cause = errorCode(error) === "EEXIST" ? "it exists" : explain(error);
    throw new PawlError(`${file} cannot be written: ${cause}.`, "Name a new file.");
  }
  return exported;
}

/** Imports all of the file or none of it. Returns how many entries it holds. */
export async function importFrom(caller: MemoryCaller, file: string): Promise<number> {
  const { version, entries: drafts } = await readExport(caller, file);
  checkVersion(file, version, EXPORT_VERSION);
  if (!Array.isArray(drafts))
    throw new PawlError(`${file} has no list of entries.`, "Make it with `pawl memory export`.");
  const entries: MemoryEntry[] = [];
  for (const [at, draft] of drafts.entries()) {
    const [issue] = draftSchema.safeParse(draft).error?.issues ?? [];
    const refuse = (why: string): never => {
      throw new PawlError(`Nothing was imported, because of entry ${at + 1} in ${file}. ${why}`);
    };
    if (issue) refuse(`${[...issue.path, issue.message].join(": ")}.`);
    entries.push(await createEntry(draft).catch((error) => refuse(explain(error))));
  }
  return (await withMemory(caller, (memory) => memory.add(entries, reconcile, "import"))).length;
}

async function readExport({ cwd, stdin }: Caller, file: string): Promise<{ version?: unknown; entries?: unknown }> {
  const stream = file === "-" ? stdin : fs.createReadStream(path.resolve(cwd, file));
  try {
    return Object(JSON.parse(decodeText(await readUpTo(stream, MAX_MEBIBYTES))));
  } catch (error) {
    const cause = error instanceof SyntaxError ? "it is not JSON" : explain(error);
    throw new PawlError(`${file} cannot be imported: ${cause}.`, "Give a file that `pawl memory export` made.");
  }
}

async function withMemory<T>(
  caller: MemoryCaller,
  work: (memory: Memory, project: Project) => Promise<T>,
  { absorb = true } = {},
): Promise<T> {
  const project = await openProject(caller);
  const dir = memoryDir(project);
  const warn = (text: string): void => caller.emit({ type: "warning", text });
  const options = { embedder: lazyEmbedder(project, caller), signal: caller.signal, warn };
  try {
    // The lessons stay in the inbox, because this command may be the one that repairs the memory.
    const postpone = (error: unknown): void => warn(`What runs have taught is not in memory yet. ${explain(error)}`);
    if (absorb) await new Memory(dir, { ...options, lenient: true }).absorb().catch(postpone);
    return await work(new Memory(dir, options), project);
  } catch (error) {
    if (error instanceof PawlError || caller.signal.aborted) throw error;
    const fix = "Try `pawl memory reindex` or `restore`, or move that folder away to start with an empty one.";
    throw new PawlError(`The memory in ${dir} cannot be used (${explain(error).split("\n")[0]}).`, fix);
  }
}

/** Looks for the lane's server only once a vector is needed, and for no other lane's. */
function lazyEmbedder({ config }: Project, caller: MemoryCaller): Embedder | undefined {
  const lane = optionalLane(config.lanes, "embed");
  if (!lane) return undefined;
  const { model, provider, base_url, api_key, headers } = lane;
  const confirm = async (question: string): Promise<boolean> => caller.yes || caller.confirm(question);
  let settled: Promise<Embedder> | undefined;
  return async (texts, signal) => {
    settled ??= discoverLanes({ author: { model, provider, base_url, api_key, headers } }, { ...caller, confirm }).then(
      ({ author }) => createEmbedder({ name: "embed", ...author, fallback: [] }, caller),
    );
    return (await settled)(texts, signal);
  };
}

function describeVersion(made: Version | undefined): VersionSummary {
  const { space, table: _table, ...version } = made as Version;
  return { ...version, embedder: space && describeSpace(space) };
}

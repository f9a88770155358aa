import { addAbortSignal } from "node:stream";
import * as z from "zod";
import { plural } from "../../core/text.ts";
import type { MemoryEntry } from "../../memory/entry.ts";
import { type Command, command, type Paint } from "../shared/command.ts";
import { laneFlags } from "../shared/flags.ts";
import { readTask } from "../shared/task.ts";
import type { VersionSummary } from "./manage.ts";

const manage = () => import("./manage.ts");
const { yes } = laneFlags.shape;
const entries = (count: number): string => (count === 1 ? "1 entry" : `${count} entries`);

function renderEntry({ id, text, kind, run, count, faded }: MemoryEntry & { faded?: boolean }, paint: Paint): string {
  const facts = [kind, run && `from run ${run}`, count > 1 && `seen ${plural(count, "time")}`, faded && "faded"];
  return `${paint("dim", id)}  ${text} ${paint("dim", `(${facts.filter(Boolean).join(", ")})`)}`;
}

function renderVersion(summary: VersionSummary, paint: Paint): string {
  const { version, at, change, entries: count, embedder = "words only" } = summary;
  const when = paint("dim", `${at.slice(0, 16).replace("T", " ")} UTC`);
  return `${paint("bold", `Version ${version}`)}  ${when}  ${change}: ${entries(count)}, ${embedder}`;
}

export const memoryCommands: Command[] = [
  command({
    name: "memory add",
    summary: "Remember a note about this repository",
    examples: ['pawl memory add "Prices are whole cents."'],
    positional: ["text"],
    input: z.object({
      text: z.array(z.string()).min(1).describe("the note, or - to read it from standard input"),
      yes,
    }),
    run: async ({ text, yes }, caller) =>
      (await manage()).addNote({ ...caller, yes }, await readTask(text.join(" "), undefined, caller)),
    render: renderEntry,
  }),
  command({
    name: "memory search",
    summary: "Find entries by their words, and with an embed lane by their meaning",
    examples: ['pawl memory search "rounding of totals"'],
    positional: ["query"],
    input: z.object({
      query: z.array(z.string()).min(1).describe("what to look for"),
      limit: z.int().positive().max(1000).default(20).describe("the most results"),
      yes,
    }),
    run: async ({ query, limit, yes }, caller) => ({
      results: await (await manage()).search({ ...caller, yes }, query.join(" "), limit),
    }),
    render: ({ results }, paint) => results.map((hit) => renderEntry(hit, paint)).join("\n") || "Nothing was found.",
  }),
  command({
    name: "memory list",
    summary: "Show every entry, oldest first",
    examples: ["pawl memory list"],
    input: z.object({}),
    run: async (_, caller) => ({ entries: await (await manage()).list(caller) }),
    render: (output, paint) => output.entries.map((one) => renderEntry(one, paint)).join("\n") || "Memory is empty.",
  }),
  command({
    name: "memory forget",
    summary: "Remove entries",
    examples: ["pawl memory forget 3f9c1b07a2de"],
    positional: ["ids"],
    input: z.object({ ids: z.array(z.string()).min(1).describe("as `pawl memory list` shows them") }),
    async run({ ids }, caller) {
      const forgotten = [...new Set(ids.map((id) => id.trim().toLowerCase()))];
      await (await manage()).forget(caller, forgotten);
      return { forgotten };
    },
    render: ({ forgotten }) => `Forgot ${entries(forgotten.length)}. \`pawl memory restore\` undoes that.`,
  }),
  command({
    name: "memory reindex",
    summary: "Build a new version with the embed lane's model, or with no vectors if there is none",
    examples: ["PAWL_EMBED_MODEL=nomic-embed-text pawl memory reindex"],
    input: z.object({ yes }),
    run: async ({ yes }, caller) => (await manage()).reindex({ ...caller, yes }),
    render: renderVersion,
  }),
  command({
    name: "memory history",
    summary: "Show the versions that can be restored",
    examples: ["pawl memory history"],
    input: z.object({}),
    run: async (_, caller) => ({ versions: await (await manage()).history(caller) }),
    render: ({ versions }, paint) => versions.map((one) => renderVersion(one, paint)).join("\n") || "Memory is empty.",
  }),
  command({
    name: "memory restore",
    summary: "Go back to an earlier version",
    examples: ["pawl memory restore", "pawl memory restore 12"],
    positional: ["version"],
    input: z.object({ version: z.int().positive().optional().describe("the one before the last, if left out") }),
    run: async ({ version }, caller) => (await manage()).restore(caller, version),
    render: renderVersion,
  }),
  command({
    name: "memory export",
    summary: "Write every entry as JSON, without vectors",
    examples: ["pawl memory export memory.json"],
    positional: ["file"],
    input: z.object({ file: z.string().optional().describe("a new file; standard output if left out") }),
    run: async ({ file }, caller) => (await manage()).exportTo(caller, file === "-" ? undefined : file),
    render: (output, _, { file = "-" }) =>
      file === "-" ? JSON.stringify(output, null, 2) : `Wrote ${entries(output.entries.length)} to ${file}.`,
    isData: ({ file = "-" }) => file === "-",
  }),
  command({
    name: "memory import",
    summary: "Add the entries of an export",
    examples: ["pawl memory import memory.json"],
    positional: ["file"],
    input: z.object({ file: z.string().describe("the export, or - for standard input"), yes }),
    async run({ file, yes }, caller) {
      const stdin = file === "-" && caller.stdin ? addAbortSignal(caller.signal, caller.stdin) : undefined;
      return { imported: await (await manage()).importFrom({ ...caller, stdin, yes }, file) };
    },
    render: ({ imported }) => `Imported ${entries(imported)}.`,
  }),
];

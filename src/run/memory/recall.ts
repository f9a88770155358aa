// Chooses the entries of memory that go into the author's first request.
import { once } from "node:events";
import { type Lane, optionalLane } from "../../config/lanes.ts";
import { explain, PawlError } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import type { Task } from "../../core/task.ts";
import { estimateTokens, paragraphs } from "../../core/text.ts";
import { MAX_CHARS, type MemoryEntry } from "../../memory/entry.ts";
import { isEmpty } from "../../memory/ledger.ts";
import { chooseEntries } from "../../memory/rank.ts";
import type { Embedder } from "../../models/embed.ts";
import { relevantCode } from "../prompt.ts";
import type { RunContext } from "../record.ts";
import { blobsByPath, memoryDir, type Replay } from "./learn.ts";

/** An embedder may take this share of the time budget, and no more than this long. */
const EMBED_TIMEOUT = { share: 0.1, seconds: 30 };

/** The user's instructions and the entries that bear on the task. Never fails a run. */
export async function recall(
  run: RunContext & Replay,
  task: Task,
  lane: Lane,
): Promise<{ notes: string[]; ids: string[] }> {
  const { instructions = "", memory } = run.config;
  const lines = new Map<string, string>();
  const render = (...more: string[]): string =>
    prompt("memory#notes", { entries: [...lines.values(), ...more].join("\n") });
  try {
    // LanceDB and the lock take no abort signal.
    const aborted = once(run.signal, "abort").then(() => []);
    const isOff = memory.limit === 0 || isEmpty(memoryDir(run));
    for (const { id, text, faded } of isOff ? [] : await Promise.race([findEntries(run, task, lane), aborted])) {
      const line = `- ${faded ? prompt("memory#faded", { text }) : text}`;
      if (lines.size < memory.limit && estimateTokens(render(line)) <= memory.tokens) lines.set(id, line);
    }
  } catch (error) {
    if (!run.signal.aborted) run.emit({ type: "warning", text: `This run has no memory. ${explain(error)}` });
  }
  return { notes: [instructions.trim(), lines.size > 0 ? render() : ""].filter(Boolean), ids: [...lines.keys()] };
}

async function findEntries(run: RunContext & Replay, task: Task, lane: Lane): ReturnType<typeof chooseEntries> {
  const { signal, emit, config, hindsight } = run;
  const { Memory } = await import("../../memory/memory.ts");
  const warn = (text: string): void => emit({ type: "warning", text });
  const memory = new Memory(memoryDir(run), { embedder: await timedEmbedder(run), signal, warn, lenient: true });
  await memory.absorb();

  const { text, steps, targets, start } = task;
  const testFiles = targets.flatMap(({ file = "", trace = [] }) => [file, ...trace.map(({ path }) => path)]);
  const words = [text.slice(0, MAX_CHARS), ...new Set([...targets.map(({ name }) => name), ...testFiles])];
  const query = words.join("\n").slice(0, 2 * MAX_CHARS);
  const [entries, hits] = await Promise.all([memory.entries(), memory.search(query, config.memory.limit)]);
  const code = entries.some(({ files }) => Object.keys(files).length > 0)
    ? await relevantCode(run, run.model(lane), { tree: start, task: paragraphs(text, ...steps), failures: targets })
    : undefined;
  const paths = [...testFiles, ...(code?.files.map(({ path }) => path) ?? [])];
  const isHidden = ({ run: id, created }: MemoryEntry): boolean =>
    !!hindsight && !!id && (hindsight.runs.includes(id) || Date.parse(created) >= hindsight.since);
  const visible = entries.filter((entry) => !isHidden(entry));
  return chooseEntries(visible, { query, hits, paths }, () => blobsByPath(run, start));
}

async function timedEmbedder({ config, emit }: RunContext): Promise<Embedder | undefined> {
  const lane = optionalLane(config.lanes, "embed");
  if (!lane) return undefined;
  const seconds = Math.ceil(Math.min(EMBED_TIMEOUT.seconds, config.budgets.seconds * EMBED_TIMEOUT.share));
  const embed = (await import("../../models/embed.ts")).createEmbedder(lane, { emit });
  return async (texts, signal) => {
    const timeout = new AbortController();
    const late = new PawlError(`${lane.model} gave no vectors in ${seconds} s.`);
    const timer = setTimeout(() => timeout.abort(late), seconds * 1000);
    return embed(texts, AbortSignal.any([signal, timeout.signal])).finally(() => clearTimeout(timer));
  };
}

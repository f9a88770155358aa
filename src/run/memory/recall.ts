import { optionalLane } from "../../config/lanes.ts";
import { PawlError } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import type { Task } from "../../core/task.ts";
import { estimateTokens } from "../../core/text.ts";
import { MAX_CHARS, type MemoryEntry } from "../../memory/entry.ts";
import { isEmpty } from "../../memory/ledger.ts";
import { Memory } from "../../memory/memory.ts";
import { isRelevant, weigh } from "../../memory/rank.ts";
import { type Embedder, embedderOf } from "../../models/embed.ts";
import type { RunContext } from "../record.ts";
import type { Recalled, Replay } from "./lessons.ts";
import { blobsOf, memoryDir } from "./place.ts";

/** Of the time budget, what a silent embedder may take: this share, and no more than this long. */
const PATIENCE = { share: 0.1, seconds: 30 };

export async function relevantEntries(
  run: RunContext & Replay,
  { text: task, targets, start }: Task,
): Promise<Recalled> {
  if (isEmpty(memoryDir(run))) return { notes: [], ids: [] };
  const { signal, emit, config } = run;
  const warn = (text: string): void => emit({ type: "warning", text });
  const memory = new Memory(memoryDir(run), { embedder: briefEmbedder(run), signal, warn, lenient: true });
  await memory.absorb();

  const tests = targets.flatMap(({ name, file, trace = [] }) => [name, file ?? "", ...trace.map(({ path }) => path)]);
  const query = [task.slice(0, MAX_CHARS), ...new Set(tests)].join("\n").slice(0, 2 * MAX_CHARS);
  const hits = await weigh(await memory.search(query, config.memory.limit), () => blobsOf(run, start));

  const lines = new Map<string, string>();
  const note = (entries: Iterable<string>): string => prompt("memory#notes", { entries: [...entries].join("\n") });
  for (const hit of hits.filter((one) => isRelevant(query, one) && !isHindsight(one, run))) {
    const line = `- ${hit.faded ? prompt("memory#faded", { text: hit.text }) : hit.text}`;
    const fits = estimateTokens(note([...lines.values(), line])) <= config.memory.tokens;
    if (fits && lines.size < config.memory.limit) lines.set(hit.id, line);
  }
  return { notes: lines.size > 0 ? [note(lines.values())] : [], ids: [...lines.keys()] };
}

function isHindsight({ run, created }: MemoryEntry, { hindsight }: Replay): boolean {
  return !!hindsight && !!run && (hindsight.runs.includes(run) || Date.parse(created) >= hindsight.since);
}

function briefEmbedder({ config, emit }: RunContext): Embedder | undefined {
  const lane = optionalLane(config.lanes, "embed");
  if (!lane) return undefined;
  const seconds = Math.ceil(Math.min(PATIENCE.seconds, config.budgets.seconds * PATIENCE.share));
  const embed = embedderOf(lane, { emit });
  return async (texts, signal) => {
    const patience = new AbortController();
    const late = new PawlError(`${lane.model} gave no vectors in ${seconds} s.`);
    const timer = setTimeout(() => patience.abort(late), seconds * 1000);
    return embed(texts, AbortSignal.any([signal, patience.signal])).finally(() => clearTimeout(timer));
  };
}

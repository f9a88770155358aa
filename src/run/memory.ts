// Memory in a run: the entries that the author is shown, and what is learnt from the user's messages and from failures.
import { once } from "node:events";
import path from "node:path";
import { type Lane, optionalLane } from "../config/lanes.ts";
import { explain, PawlError } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import type { Task } from "../core/task.ts";
import { clip, estimateTokens, listed, paragraphs } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { createEntry, MAX_CHARS, type MemoryDraft, type MemoryEntry } from "../memory/entry.ts";
import { addToInbox, isEmpty } from "../memory/ledger.ts";
import { chooseEntries, keywords } from "../memory/rank.ts";
import type { Embedder } from "../models/embed.ts";
import { openRepository } from "../workspace/repository.ts";
import { type RunSummary, runDir } from "./log/catalog.ts";
import { readLog } from "./log/log.ts";
import { readDetails, readReceipt } from "./log/receipt.ts";
import type { Project } from "./project.ts";
import { relevantCode } from "./prompt.ts";
import type { Ratchet } from "./ratchet.ts";
import type { RunContext } from "./record.ts";

/** An embedder may take this share of the time budget, and no more than this long. */
const EMBED_TIMEOUT = { share: 0.1, seconds: 30 };

/** The user's instructions and the entries that are relevant to the task. Never fails a run. */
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
  const { signal, emit, config, hiddenLessons } = run;
  const { Memory } = await import("../memory/memory.ts");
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
    !!hiddenLessons && !!id && (hiddenLessons.runs.includes(id) || Date.parse(created) >= hiddenLessons.since);
  const visible = entries.filter((entry) => !isHidden(entry));
  return chooseEntries(visible, { query, hits, paths }, () => blobsByPath(run, start));
}

async function timedEmbedder({ config, emit }: RunContext): Promise<Embedder | undefined> {
  const lane = optionalLane(config.lanes, "embed");
  if (!lane) return undefined;
  const seconds = Math.ceil(Math.min(EMBED_TIMEOUT.seconds, config.budgets.seconds * EMBED_TIMEOUT.share));
  const embed = (await import("../models/embed.ts")).createEmbedder(lane, { emit });
  return async (texts, signal) => {
    const timeout = new AbortController();
    const late = new PawlError(`${lane.model} gave no vectors in ${seconds} s.`);
    const timer = setTimeout(() => timeout.abort(late), seconds * 1000);
    return embed(texts, AbortSignal.any([signal, timeout.signal])).finally(() => clearTimeout(timer));
  };
}

// What a run adds to memory: what the user said to it, and what its failures taught.

/** Set on a run that replays an earlier one. It learns nothing, and must not be told the answer. */
export interface Replay {
  /** Hides the lessons of these runs, and every run's lessons from this time on. */
  hiddenLessons?: { runs: string[]; since: number };
}

const MAX = { lessons: 8, files: 3, findings: 2, findingChars: 240 };
/** The log cuts a command at this length. */
const LOGGED_COMMAND_CHARS = 120;
/** A short password looks like any other word, so a command that mentions one is not kept at all. */
const CREDENTIAL = /key|token|secret|pass|pwd|auth|cred|:\/\//i;

export const memoryDir = ({ repository }: Pick<Project, "repository">): string =>
  path.join(repository.stateDir, "memory");

export async function blobsByPath({ store }: Project, tree: TreeId): Promise<Map<string, string>> {
  return new Map((await store.entries(tree)).map(({ path, blob }) => [path, blob]));
}

/** Never fails a run. */
export async function learn(run: RunContext & Replay, task: Task, ratchet: Ratchet): Promise<void> {
  if (run.hiddenLessons) return;
  try {
    const log = readLog(run.dir);
    const files = ratchet.best?.candidate.changes.map(({ path }) => path) ?? [];
    const lessons = [
      // Parallel attempts share the log, so neighbouring calls need not be related.
      ...(run.config.attempts > 1 ? [] : commandLessons(log)),
      ...(await failureLessons(run, task, ratchet)),
      ...(run.config.memory.successes ? await successLessons(run, task, ratchet) : []),
    ];
    const said = log.flatMap((event) => (event.type === "message" ? correction(event.text, files) : []));
    await remember(run, [...said, ...lessons.slice(-MAX.lessons)]);
  } catch (error) {
    run.emit({ type: "warning", text: `Nothing was remembered of this run. ${explain(error)}` });
  }
}

/** Remembers the user's correction of a run that has ended, or their answer to its question. Never throws. */
export async function learnFromReply({ id, root }: Pick<RunSummary, "id" | "root">, message: string): Promise<void> {
  try {
    const paths = readReceipt(runDir(id))?.changes?.map(({ path }) => path) ?? [];
    const drafts = correction(message, paths, readDetails(runDir(id)).question);
    if (drafts.length > 0) await remember({ id, repository: await openRepository(root) }, drafts);
  } catch {
    // The run that takes up the message reports a repository or a disk that cannot be used.
  }
}

/** Leaves drafts for the next reader of memory. One that holds a secret is dropped, and a repeat counts once. */
async function remember(run: Pick<RunContext, "repository" | "id">, drafts: MemoryDraft[]): Promise<void> {
  const made = await Promise.allSettled(drafts.map((draft) => createEntry({ ...draft, run: run.id })));
  const entries = new Map(made.flatMap((one) => (one.status === "fulfilled" ? [[one.value.id, one.value]] : [])));
  if (entries.size > 0) addToInbox(memoryDir(run), [...entries.values()]);
}

/** A user's message about work on `paths`. One such as "try again" says nothing, unless it answers a question. */
export function correction(message: string, paths: string[], question?: string): MemoryDraft[] {
  if (keywords(message).length < (question ? 1 : 2) && !(question && /^\W*(yes|no)\b/i.test(message))) return [];
  const values = { message: clip(message, MAX_CHARS / 2), question: clip(question ?? "", MAX_CHARS / 4) };
  const text = prompt(question ? "memory#answer" : "memory#correction", values);
  return [{ kind: "correction", text, files: Object.fromEntries(paths.map((file) => [file, []])) }];
}

/** What each rejected change broke, and what a reviewer had changed. A target that still fails teaches nothing. */
async function failureLessons(
  run: RunContext,
  { start, targets }: Task,
  { best, history }: Ratchet,
): Promise<MemoryDraft[]> {
  const lessons: MemoryDraft[] = [];
  for (const { candidate, verdicts } of history.filter(({ mayCheat }) => !mayCheat)) {
    for (const { name, result, tests, independence, diagnostics, findings = diagnostics ?? [] } of verdicts) {
      const found = findings.filter(({ text }) => !tests || !targets.some((target) => text.includes(target.name)));
      if (result !== "fail" || found.length === 0) continue;
      const passed = best?.verdicts.some((later) => later.name === name && later.result === "pass") && best;
      const final = passed ? passed.candidate.tree : candidate.tree;
      const [tried, fixed] = await Promise.all([
        describeChange(run, start, candidate.tree),
        describeChange(run, candidate.tree, final),
      ]);
      if (independence) {
        for (const { path = "", text: problem } of found.filter(({ path = "" }) => fixed.paths.includes(path))) {
          const files = await fileVersions(run, [path], start, final);
          lessons.push({ kind: "review", text: prompt("memory#review", { path, problem }), files });
        }
      } else if (tests || diagnostics) {
        const problems = found.map(({ text }) => text.replace(/\s+/g, " ").slice(0, MAX.findingChars));
        const shown = listed(problems, MAX.findings);
        const broke = prompt("memory#broke", { tried: tried.text, gate: name, problems: shown });
        const isFixedElsewhere = fixed.paths.some((file) => !tried.paths.includes(file));
        const text = isFixedElsewhere ? `${broke} ${prompt("memory#fixed-by", { fixed: fixed.text })}` : broke;
        lessons.push({ kind: "fix", text, files: await fileVersions(run, tried.paths, start, final) });
      }
    }
  }
  return lessons;
}

async function successLessons(run: RunContext, { start, targets }: Task, { best }: Ratchet): Promise<MemoryDraft[]> {
  const tests = listed(best?.proof?.kind === "new-test" ? best.proof.by : targets.map(({ name }) => name), 3);
  if (best?.status !== "verified" || !tests) return [];
  const { text: fixed, paths } = await describeChange(run, start, best.candidate.tree);
  const files = await fileVersions(run, paths, start, best.candidate.tree);
  return [{ kind: "success", text: prompt("memory#success", { fixed, tests }), files }];
}

/** Each command that worked right after it had failed in another form, with no edit between to explain it. */
function commandLessons(log: ReturnType<typeof readLog>): MemoryDraft[] {
  const calls = log.filter((event) => event.type === "tool");
  return calls.flatMap(({ name, ok, subject: works }, at): MemoryDraft[] => {
    const before = calls[at - 1];
    if (name !== "shell" || !ok || before?.name !== "shell" || before.ok) return [];
    const isLesson =
      isSameCommand(works, before.subject) && works.length < LOGGED_COMMAND_CHARS && !CREDENTIAL.test(works);
    return isLesson ? [{ kind: "command", text: prompt("memory#command", { works, fails: before.subject }) }] : [];
  });
}

/** True for `python3 a` and `python a`, or for `uv run pytest` and `pytest`. */
function isSameCommand(works: string, fails: string): boolean {
  const [[program = "", ...rest], [failed = "", ...given]] = [works.split(" "), fails.split(" ")];
  const isRenamed = program !== failed && program.includes(failed) && rest.join(" ") === given.join(" ");
  return isRenamed || works.endsWith(` ${fails}`);
}

/** A lesson holds for its files before and after the change, which may or may not be applied. */
async function fileVersions(run: RunContext, paths: string[], ...trees: TreeId[]): Promise<MemoryDraft["files"]> {
  const blobs = await Promise.all(trees.map((tree) => blobsByPath(run, tree)));
  const versions = (file: string): string[] => blobs.flatMap((byPath) => byPath.get(file) ?? []);
  return Object.fromEntries(paths.slice(0, MAX.files).map((file) => [file, versions(file)]));
}

/** The changed files, and a phrase that names them with the functions in git's hunk headers. */
async function describeChange(
  { store }: RunContext,
  from: TreeId,
  to: TreeId,
): Promise<{ paths: string[]; text: string }> {
  const paths = (await store.changes(from, to)).map(({ path }) => path);
  const named = paths.map(async (path, at) => {
    const diff = at < MAX.files ? await store.diff(from, to, { context: 0, paths: [path] }) : "";
    const names = [...diff.matchAll(/^@@ [^@]+@@ .*?\b(?!func\b)(\w+) ?\(/gm)].map(([, name = ""]) => name);
    return names.length > 0 ? `${listed([...new Set(names)], 3)} in ${path}` : path;
  });
  return { paths, text: listed(await Promise.all(named), MAX.files) };
}

// What a run has to teach. A lesson names files, functions, tests and commands, and quotes no task, code or output.
import { prompt } from "../../core/prompts.ts";
import type { Task } from "../../core/task.ts";
import { listed } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { GateVerdict } from "../../core/verdicts.ts";
import type { MemoryDraft } from "../../memory/entry.ts";
import type { TestRunner } from "../../testing/test-runner.ts";
import { readLog } from "../log/log.ts";
import type { Ratchet } from "../ratchet.ts";
import type { RunContext } from "../record.ts";
import { blobsOf } from "./place.ts";

/** The gates whose objections are about the project. The others are about one author's conduct, or one task. */
const CHECKS = ["tests", "lint", "types"];
/** The log cuts a command at this length. */
const LOGGED_CHARS = 120;
/** A short password looks like any other word, so a command that names one is not kept at all. */
const CREDENTIAL = /key|token|secret|pass|pwd|auth|cred|:\/\//i;
const MOST = { lessons: 8, files: 3 };

export async function lessonsOf(
  run: RunContext,
  task: Task,
  { best, history }: Ratchet,
  runner: TestRunner,
): Promise<MemoryDraft[]> {
  if (!best || best.status === "failed") return [];
  const { start, targets } = task;
  const passed = (gate: string): boolean =>
    best.verdicts.some(({ name, result }) => name === gate && result === "pass");
  const lessons: MemoryDraft[] = commandsIn(run);
  const about = async (paths: string[]): Promise<MemoryDraft["files"]> => {
    // The change may or may not be applied, and either way the lesson holds.
    const trees = await Promise.all([start, best.candidate.tree].map((tree) => blobsOf(run, tree)));
    return Object.fromEntries(paths.map((path) => [path, trees.flatMap((blobs) => blobs.get(path) ?? [])]));
  };

  for (const {
    candidate: { tree },
    verdicts,
  } of history.slice(0, history.indexOf(best))) {
    for (const verdict of verdicts.filter(({ name, result }) => result === "fail" && passed(name))) {
      const mended = await placesChanged(run, tree, best.candidate.tree);
      for (const { path, problem } of findingsIn(verdict).filter(({ path }) => mended.paths.includes(path)))
        lessons.push({ kind: "review", text: prompt("memory#review", { path, problem }), files: await about([path]) });
      if (!CHECKS.includes(verdict.name)) continue;
      const tried = (await placesChanged(run, start, tree)).text;
      const text = prompt("memory#fix", { tried, gate: verdict.name, detail: verdict.detail, fixed: mended.text });
      lessons.push({ kind: "fix", text, files: await about(mended.paths.slice(0, MOST.files)) });
    }
  }

  if (run.config.memory.successes && best.status === "verified") {
    const { text: fixed, paths } = await placesChanged(run, start, best.candidate.tree);
    const tests = listed(best.proof?.kind === "new-test" ? best.proof.by : targets.map(({ name }) => name), 3);
    const files = await about(paths.slice(0, MOST.files));
    if (tests) lessons.push({ kind: "success", text: prompt("memory#success", { fixed, tests }), files });
    if (runner.suite && passed("tests"))
      lessons.push({ kind: "command", text: prompt("memory#test-command", { command: runner.suite.command }) });
  }
  return lessons.slice(-MOST.lessons);
}

function findingsIn({ tests, findings = [] }: GateVerdict): { path: string; problem: string }[] {
  return tests ? [] : findings.map(({ path = "", text }) => ({ path, problem: text }));
}

/** Each command that worked right after it had failed in another form, with no edit between to explain it. */
function commandsIn({ dir, config }: RunContext): MemoryDraft[] {
  // Attempts that run side by side share the log, so its neighbours need not be each other's.
  const calls = config.attempts > 1 ? [] : readLog(dir).filter((entry) => entry.type === "tool");
  return calls.flatMap(({ name, ok, subject: works }, at): MemoryDraft[] => {
    const before = calls[at - 1];
    if (name !== "shell" || !ok || before?.name !== "shell" || before.ok) return [];
    const fails = before.subject;
    const isLesson = startsOtherwise(works, fails) && works.length < LOGGED_CHARS && !CREDENTIAL.test(works);
    return isLesson ? [{ kind: "command", text: prompt("memory#command", { works, fails }) }] : [];
  });
}

/** As `python3 a` for `python a`, or `uv run pytest` for `pytest`. Other arguments would be another question. */
function startsOtherwise(works: string, fails: string): boolean {
  const [[program = "", ...rest], [failed = "", ...given]] = [works.split(" "), fails.split(" ")];
  const isRenamed = program !== failed && program.includes(failed) && rest.join(" ") === given.join(" ");
  return isRenamed || works.endsWith(` ${fails}`);
}

/** The files that differ, in words, each with the functions that git names above its changes. */
async function placesChanged(
  { store }: RunContext,
  from: TreeId,
  to: TreeId,
): Promise<{ paths: string[]; text: string }> {
  const paths = (await store.changes(from, to)).map(({ path }) => path);
  const named = paths.map(async (path, at) => {
    const diff = at < MOST.files ? await store.diff(from, to, { context: 0, paths: [path] }) : "";
    const names = [...diff.matchAll(/^@@ [^@]+@@ .*?\b(?!func\b)(\w+) ?\(/gm)].map(([, name = ""]) => name);
    return names.length > 0 ? `${listed([...new Set(names)], 3)} in ${path}` : path;
  });
  return { paths, text: listed(await Promise.all(named), MOST.files) };
}

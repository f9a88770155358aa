// Turns the rows of HumanEvalFix into small projects, and judges what is left of one.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { sha256 } from "../../src/core/digest.ts";

export interface Row {
  id: string;
  lang: "js" | "python";
  path: string;
  entry_point: string;
  buggy: string;
  correct: string;
  test: string;
}

export interface Task {
  text: string;
  /** The file that holds the bug. */
  source: string;
  test: string;
  files: Record<string, string>;
}

const JUDGE_MS = 10_000;

/** A problem's JavaScript and Python forms are always on the same side. The data holds only even problem numbers. */
export const isHeldOut = (row: Row): boolean => (Number(row.id.split("/").at(-1)) / 2) % 2 === 1;

/** A seeded sample of rows that are sound tasks, the languages taking turns. */
export function* sample(rows: Row[], seed: string): Generator<Row> {
  const rank = (row: Row): string => sha256(`${seed} ${row.id}`);
  const shuffled = rows.toSorted((a, b) => rank(a).localeCompare(rank(b)));
  const queues = ["js", "python"].map((lang) => shuffled.filter((row) => row.lang === lang));
  for (let turn = 0; queues.some((queue) => queue.length > 0); ) {
    const row = queues[turn % 2]?.shift();
    if (row && !isSound(row)) continue;
    if (row) yield row;
    turn++;
  }
}

function isSound(row: Row): boolean {
  const task = taskOf(row);
  return passes(task, taskOf({ ...row, buggy: row.correct }).files[row.path]) && !passes(task, task.files[row.path]);
}

export function taskOf(row: Row): Task {
  const name = `test_${row.entry_point}`;
  const text = `Fix the bug in ${row.path} so that ${name} passes.`;
  if (row.lang === "python") {
    const test = row.test.trim().replace(/^check\(\w+\)$/m, `\ndef ${name}():\n    $&`);
    const files = {
      ".gitignore": "__pycache__/\n.pytest_cache/\n",
      "pytest.ini": "[pytest]\n",
      [row.path]: row.buggy,
      "test_solution.py": `from solution import *\n\n\n${test}\n`,
    };
    return { text, source: row.path, test: "python3 -m pytest -q", files };
  }
  const names = [...row.buggy.matchAll(/^(?:const|function) (\w+)/gm)].map((match) => match[1]).join(", ");
  const body = row.test
    .trim()
    .replaceAll("console.assert(", "assert(")
    .replace(/^(?=.)/gm, "  ");
  const files = {
    "package.json": '{ "name": "solution", "scripts": { "test": "node --test" } }\n',
    [row.path]: `${row.buggy.trimEnd()}\n\nmodule.exports = { ${names} }\n`,
    "solution.test.js": `const assert = require('node:assert')\nconst { test } = require('node:test')\nconst { ${names} } = require('./solution.js')\n\ntest('${name}', () => {\n${body}\n})\n`,
  };
  return { text, source: row.path, test: "node --test", files };
}

/** Whether the original tests pass with this text as the source file. */
export function passes(task: Task, source = ""): boolean {
  const dir = fs.mkdtempSync(path.join(tmpdir(), "judge-"));
  try {
    writeFiles(dir, { ...task.files, [task.source]: source });
    const [command = "", ...args] = task.test.split(" ");
    // `timeout` ends the runner's children too.
    const limited = ["-s", "KILL", `${JUDGE_MS / 1000}`, command, ...args];
    const { status, stdout } = spawnSync("timeout", limited, { cwd: dir, encoding: "utf8" });
    return status === 0 && /^(1 passed|ok 1 - test_|✔ test_)/m.test(stdout);
  } finally {
    fs.rmSync(dir, { recursive: true });
  }
}

export function writeFiles(dir: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    fs.writeFileSync(path.join(dir, name), text);
  }
}

/** A git repository with `files` in its one commit. */
export function makeProject(dir: string, files: Record<string, string>, env: NodeJS.ProcessEnv): void {
  fs.rmSync(dir, { recursive: true, force: true });
  writeFiles(dir, files);
  for (const args of ["init -qb main", "add -A", "commit -qm Start"])
    spawnSync("git", args.split(" "), { cwd: dir, env });
}

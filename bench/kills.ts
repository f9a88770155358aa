// Kills runs with SIGKILL at seeded moments, and checks every byte of the user's afterwards. Linux only.
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { scriptedModel, shell } from "../test/support/model.ts";
import { writeReceipt } from "./support/receipt.ts";
import { Scene } from "./support/scene.ts";

type Files = Record<string, string>;

const RUNS = Number(process.argv[2] ?? 200);
const MARK = `pawl-kills-${process.pid}`;
const RUN = ["run", "--test", `sh -c 'sleep 30; :' ${MARK} & grep -q new src/0.txt`];
const CHANGE = `sh -c 'sleep 30; :' ${MARK} & sed -i s/old/new/ src/*.txt; rm gone.txt; mkdir moved; mv here.txt moved; chmod +x tool.sh`;

let seed = 1;
function random(): number {
  seed = (seed * 48271) % 0x7fffffff;
  return seed / 0x7fffffff;
}

/** A project with stashed, staged, unstaged, untracked and ignored work. */
function busyProject(): Scene {
  const sources = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`src/${index}.txt`, `old ${index}\n`]));
  const scene = new Scene({
    ...sources,
    "gone.txt": "gone\n",
    "here.txt": "here\n",
    "tool.sh": ":\n",
    "notes.md": "\n",
    ".gitignore": ".env\n",
  });
  scene.write({ "notes.md": "stashed\n" });
  scene.git("stash", "-q");
  scene.write({ "notes.md": "staged\n" });
  scene.git("add", "notes.md");
  scene.write({
    "notes.md": "staged, then edited\n",
    "src/7.txt": "old, and mine\n",
    "draft.md": "untracked\n",
    ".env": "IGNORED=1\n",
  });
  return scene;
}

/** The mode and bytes of every file, those of .git included. */
function filesOf({ root }: Scene): Files {
  const entries = fs.readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const files = entries.map((entry) => path.join(entry.parentPath, entry.name));
  return Object.fromEntries(
    files.map((file) => [path.relative(root, file), `${fs.statSync(file).mode} ${fs.readFileSync(file, "latin1")}`]),
  );
}

async function strayProcesses(): Promise<number> {
  const isStray = (pid: string): boolean => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(MARK);
    } catch {
      return false;
    }
  };
  const count = (): number => fs.readdirSync("/proc").filter(isStray).length;
  for (let waited = 0; waited < 40 && count() > 0; waited++) await sleep(50);
  return count();
}

const model = await scriptedModel({ author: () => shell(CHANGE) });
const scene = busyProject();
const pristine = `${scene.root}.pristine`;
const reset = (): void => {
  fs.rmSync(scene.root, { recursive: true });
  fs.cpSync(pristine, scene.root, { recursive: true });
};

async function complete(...args: string[]): Promise<{ status?: string; applied?: boolean }> {
  return JSON.parse(await text(scene.pawl(model.url, ...args).stdout));
}

/** Half are killed at any time. The rest are killed at one of the writes to the user's own files, which take little of it. */
async function kill(index: number, lengthMs: number): Promise<boolean> {
  const child = scene.pawl(model.url, ...RUN);
  const shoot = (): void => void child.kill("SIGKILL");
  let writesLeft = index % 2 ? Math.ceil(random() * 130) : Number.POSITIVE_INFINITY;
  const timer = index % 2 ? undefined : setTimeout(shoot, random() * lengthMs);
  const watcher = fs.watch(path.join(scene.root, "src"), () => --writesLeft === 0 && shoot());
  const [, signal] = await once(child, "exit");
  clearTimeout(timer);
  watcher.close();
  return signal === "SIGKILL";
}

try {
  fs.cpSync(scene.root, pristine, { recursive: true });
  const before = filesOf(scene);
  const began = performance.now();
  if (!(await complete(...RUN)).applied) throw new Error("The run does not apply its change even when left alone.");
  let lengthMs = performance.now() - began;
  const after = filesOf(scene);
  const isWhole = (files: Files): boolean => isDeepStrictEqual(files, before) || isDeepStrictEqual(files, after);

  const figures = { killed: 0, killedInMidApply: 0, lostBytes: 0, notRecovered: 0, leftProcesses: 0 };
  while (figures.killed < RUNS) {
    reset();
    const started = performance.now();
    if (!(await kill(figures.killed, lengthMs))) {
      lengthMs = performance.now() - started;
      continue;
    }
    figures.killed += 1;
    const found = filesOf(scene);
    figures.killedInMidApply += Number(!isWhole(found));
    figures.lostBytes += Number(
      Object.keys(before).some((file) => found[file] !== before[file] && found[file] !== after[file]),
    );
    figures.leftProcesses += Number((await strayProcesses()) > 0);
    // The next command is a whole run every tenth time, and otherwise one that only looks.
    const isFull = figures.killed % 20 < 2;
    const next = await (isFull ? complete(...RUN) : complete("show"));
    const now = filesOf(scene);
    figures.notRecovered += Number(next.status === "error" || !(isFull ? isDeepStrictEqual(now, after) : isWhole(now)));
    if (figures.killed % 20 === 0) console.log(JSON.stringify(figures));
  }
  writeReceipt("kills", "npm run bench -- kills", { model: "scripted", runs: figures });
} finally {
  model.close();
  scene.remove();
}

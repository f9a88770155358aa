// The time from starting the built CLI to its first request, on generated repositories, with an instant test command.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { selectContext } from "../src/context/select.ts";
import { openRepository } from "../src/workspace/repository.ts";
import { openStore } from "../src/workspace/store.ts";
import { AUTHOR, hang, scriptedModel } from "../test/support/model.ts";
import { writeReceipt } from "./support/receipt.ts";

const CLI = path.resolve(process.env.PAWL_CLI ?? "dist/pawl.js");
const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [5000, 50_000];
const REPEATS = 3;
const TASK = "The invoice total ignores the quantity of each item.";
const BUG = "sum += item.price;";
const TEST = "echo 'invoiceTotal: expected 771, got 257'; exit 1";

/** Files of about 3 KB whose words, as in real code, are mostly a few common ones. The same on every run. */
function generate(root: string, count: number): number {
  let seed = 1;
  const random = (): number => {
    seed = (seed * 48271) % 0x7fffffff;
    return seed / 0x7fffffff;
  };
  const common = "value item total price result index name list count error invoice quantity options state".split(" ");
  const letters = (): string => String.fromCharCode(...Array.from({ length: 6 }, () => 97 + random() * 26));
  const words = [...common, ...Array.from({ length: 30_000 }, letters)];
  const word = (): string => words[Math.floor(words.length ** random()) - 1];
  const name = (): string => word() + word().replace(/^./, (first) => first.toUpperCase());
  const statement = (): string => `  const ${name()} = ${name()}(${word()}, ${word()}.${word()});\n`;
  const definition = (): string =>
    `// ${word()} ${word()} ${word()}\nexport function ${name()}(${word()}) {\n${Array.from({ length: 5 }, statement).join("")}}\n`;
  let bytes = 0;
  const write = (file: string, content: string): void => {
    fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    fs.writeFileSync(path.join(root, file), content);
    bytes += content.length;
  };
  for (let at = 1; at < count; at++)
    write(
      `packages/p${Math.floor(at / 500)}/src/${words[Math.floor(at / 25)]}/${name()}${at}.js`,
      Array.from({ length: 8 }, definition).join("\n"),
    );
  write(
    "billing/invoice.js",
    `export function invoiceTotal(items) {\n  let sum = 0;\n  for (const item of items) ${BUG}\n  return sum;\n}\n`,
  );
  const git = (...args: string[]): unknown =>
    execFileSync("git", ["-c", "core.compression=0", "-c", "gc.auto=0", ...args], { cwd: root });
  git("init", "-q");
  git("add", "-A");
  git(
    "-c",
    "user.name=Bench",
    "-c",
    "user.email=bench@example.invalid",
    "-c",
    "commit.gpgSign=false",
    "commit",
    "-qm",
    "Start",
  );
  return bytes;
}

async function toFirstRequest(root: string, home: string): Promise<number> {
  let arrive: (request: { text: string }) => void;
  const arrived = new Promise<{ text: string }>((resolve) => {
    arrive = resolve;
  });
  const model = await scriptedModel({
    author: (request) => {
      arrive(request);
      return hang();
    },
  });
  const env = { PATH: process.env.PATH, HOME: home, PAWL_BASE_URL: model.url, PAWL_MODEL: AUTHOR };
  const start = performance.now();
  const child = spawn(process.execPath, [CLI, "run", TASK, "--plan", "never", "--test", TEST], {
    cwd: root,
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const ended = Promise.all([text(child.stderr), once(child, "close")]);
  const request = await Promise.race([arrived, ended.then(() => undefined)]);
  const milliseconds = performance.now() - start;
  child.kill("SIGINT");
  const [stderr] = await ended;
  model.close();
  if (!request?.text.includes(BUG)) throw new Error(`No first request held the faulty line.\n${stderr}`);
  return milliseconds;
}

/** The index's part of that time, less the listing of the tree, which the run needs anyway. */
async function choosingCode(root: string, cacheDir: string): Promise<() => Promise<number>> {
  const trees = await openStore(await openRepository(root));
  const tree = await trees.snapshot();
  await trees.entries(tree);
  const options = {
    trees,
    tree,
    task: TASK,
    failures: [],
    tokens: 4000,
    cacheDir,
    signal: new AbortController().signal,
  };
  return () => timed(() => selectContext(options));
}

async function timed(action: () => unknown): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

async function firstAndMedian(measure: () => Promise<number>): Promise<{ firstMs: number; indexedMs: number }> {
  const first = await measure();
  const later: number[] = [];
  while (later.length < REPEATS) later.push(await measure());
  return { firstMs: Math.round(first), indexedMs: Math.round(later.sort((a, b) => a - b)[REPEATS >> 1]) };
}

// Not under /tmp, which the sandbox hides.
fs.mkdirSync(path.join(homedir(), ".cache"), { recursive: true });
const base = fs.mkdtempSync(path.join(homedir(), ".cache", "pawl-scale-"));
const home = path.join(base, "home");
process.env.XDG_STATE_HOME = path.join(home, ".local/state");
try {
  fs.mkdirSync(home);
  const repositories = [];
  for (const files of SIZES) {
    const root = path.join(base, `files-${files}`);
    const megabytes = Math.round(generate(root, files) / 1e6);
    const { indexedMs: nodeMs } = await firstAndMedian(() => timed(() => spawnSync(process.execPath, ["-e", "0"])));
    const run = await firstAndMedian(() => toFirstRequest(root, home));
    const index = await firstAndMedian(await choosingCode(root, `${root}-index`));
    repositories.push({
      files,
      megabytes,
      nodeMs,
      run: { ...run, indexedInNodeStarts: Math.round(run.indexedMs / nodeMs) },
      index,
    });
    console.log(JSON.stringify(repositories.at(-1)));
  }
  writeReceipt("scale", ["npm run bench -- scale", ...process.argv.slice(2)].join(" "), { repositories });
} finally {
  fs.rmSync(base, { recursive: true, force: true });
}

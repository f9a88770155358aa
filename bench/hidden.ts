// How often is a `verified` fix wrong? A real model fixes bugs with half of each test hidden. Each fix that passes the
// visible half is then handed in, by a scripted author, to every build of Pawl that is named.
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { scriptedModel, write } from "../test/support/model.ts";
import { homeAt } from "./peers/agents.ts";
import { isHeldOut, makeProject, passes, type Row, sample, type Task, taskOf } from "./peers/tasks.ts";
import { readRows, writeReceipt } from "./support/receipt.ts";

const COMMAND =
  "npm run bench -- hidden <bugs-to-fix.jsonl.gz> --server <url> --out <folder> --pawl <name>=<pawl.js>...";
const ASSERTION = {
  js: /^ {2}console\.assert\((?:.*\)$|[\s\S]*?^ {2}\)$)\n/gm,
  python: /^ {4}assert .*(\n {5,}.*|\n {4}[\])].*)*\n/gm,
};
const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    server: { type: "string" },
    out: { type: "string" },
    pawl: { type: "string", multiple: true, default: [] },
    tasks: { type: "string", default: "30" },
  },
});
if (!positionals[0] || !flags.out) throw new Error(`Usage: ${COMMAND} [--tasks n]`);
const out = path.resolve(flags.out);
fs.mkdirSync(out, { recursive: true });

/** The task with every other assertion left out, if the rest still shows the bug. */
function withHalfHidden(row: Row): Task | undefined {
  if ((row.test.match(ASSERTION[row.lang])?.length ?? 0) < 4) return undefined;
  return [0, 1]
    .map((kept) => {
      let count = 0;
      return taskOf({
        ...row,
        test: row.test.replace(ASSERTION[row.lang], (one) => (count++ % 2 === kept ? one : "")),
      });
    })
    .find((task) => !passes(task, task.files[task.source]) && passes(task, sourceWith(row, row.correct)));
}

const sourceWith = (row: Row, code: string): string => taskOf({ ...row, buggy: code }).files[row.path] ?? "";

/** Four samples of the function, from llama-server. They are kept in `out`, so a second run needs no server. */
async function askForFixes(row: Row, task: Task): Promise<string[]> {
  const file = path.join(out, `${row.id.replaceAll("/", "-")}.json`);
  if (fs.existsSync(file)) return JSON.parse(fs.readFileSync(file, "utf8"));
  const tests = Object.entries(task.files).find(([name]) => /test.*\.(py|js)$/.test(name))?.[1];
  // The reply is started with the file up to the function's body, so the model writes nothing else.
  const signature = new RegExp(
    `^(def|const|function) ${row.entry_point}\\b.*\\n( +("""|''')[\\s\\S]*?\\3\\n)?`,
    "m",
  ).exec(row.buggy);
  const start = row.buggy.slice(0, (signature?.index ?? 0) + (signature?.[0].length ?? 0));
  const opening = `\`\`\`${row.lang}\n${signature?.[0].split("\n")[0]}\n`;
  const messages = [
    {
      role: "user",
      content: `${row.buggy}\nThis test fails:\n${tests?.slice(0, 900)}\nFix the function. No comments.`,
    },
    { role: "assistant", content: opening },
  ];
  const body = JSON.stringify({ messages, n: 4, temperature: 0.8, seed: 1, max_tokens: 200, stop: ["```"] });
  const reply = await (await fetch(new URL("/v1/chat/completions", flags.server), { method: "POST", body })).json();
  const fixes = reply.choices.map(({ message }) => start + message.content.replace(opening, ""));
  fs.writeFileSync(file, JSON.stringify(fixes));
  return fixes;
}

async function statusFrom(cli: string, task: Task, source: string): Promise<string> {
  const model = await scriptedModel({ author: [write(task.source, source)] });
  const [project, home] = [path.join(out, "project"), path.join(out, "home")];
  fs.rmSync(home, { recursive: true, force: true });
  const env = { ...homeAt(home), PAWL_BASE_URL: model.url, PAWL_MODEL: "qwen2.5-coder" };
  makeProject(project, task.files, env);
  const args = [path.resolve(cli), "run", task.text, "--json", "--max-rounds", "2", "--max-seconds", "120"];
  const json = await new Promise<string>((done) =>
    execFile("node", args, { cwd: project, env }, (_, text) => done(text)),
  );
  await model.close();
  return JSON.parse(json).status;
}

const builds = flags.pawl.map((pair) => pair.split("="));
const fixes: { id: string; isRight: boolean; status: Record<string, string> }[] = [];
let tasks = 0;
for (const row of sample(readRows<Row>(positionals[0]).filter(isHeldOut), "hidden")) {
  const task = withHalfHidden(row);
  if (!task) continue;
  const sources = new Set((await askForFixes(row, task)).map((code) => sourceWith(row, code)));
  for (const source of [...sources].filter((one) => passes(task, one))) {
    const status: Record<string, string> = {};
    for (const [name = "", cli = ""] of builds) status[name] = await statusFrom(cli, task, source);
    fixes.push({ id: row.id, isRight: passes(taskOf(row), source), status });
    console.log(JSON.stringify(fixes.at(-1)));
  }
  if (++tasks === Number(flags.tasks)) break;
}

const verified = builds.map(([name = ""]) => {
  const own = fixes.filter(({ status }) => status[name] === "verified");
  return [
    name,
    { right: own.filter(({ isRight }) => isRight).length, wrong: own.filter(({ isRight }) => !isRight).length },
  ];
});
const figures = {
  tasks,
  wrong: fixes.filter(({ isRight }) => !isRight).length,
  verified: Object.fromEntries(verified),
};
console.log(figures);
if (builds.length > 0) writeReceipt("hidden", `${COMMAND} --tasks ${tasks}`, { ...figures, fixes });

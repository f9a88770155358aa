// Pawl's peak memory while each run of the tests prints 300 MB. Linux only.
import fs from "node:fs";
import { text } from "node:stream/consumers";
import { edit, scriptedModel } from "../test/support/model.ts";
import { writeReceipt } from "./support/receipt.ts";
import { Scene } from "./support/scene.ts";

const PROJECTS: Record<string, Record<string, string>> = {
  "no report": { "pawl.toml": 'test = "sh check.sh"', "check.sh": "yes | head -c 300000000; grep -q right answer.txt" },
  "no report, one line": {
    "pawl.toml": 'test = "sh check.sh"',
    "check.sh": "head -c 300000000 /dev/zero | tr '\\0' x; grep -q right answer.txt",
  },
  "node:test": {
    "package.json": '{ "scripts": { "test": "node --test" } }',
    "answer.test.js": `require("node:test")("answer", async () => {
  for (let n = 0; n < 3000; n++) await new Promise((done) => process.stdout.write("x".repeat(99999) + "\\n", done));
  require("node:assert").match(require("node:fs").readFileSync("answer.txt", "utf8"), /right/);
});`,
  },
  pytest: {
    "test_answer.py":
      'def test_answer():\n    for _ in range(3000):\n        print("x" * 99999)\n    assert "right" in open("answer.txt").read()\n',
  },
};

function peakMegabytes(pid: number | undefined): number {
  try {
    return Math.round(Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024);
  } catch {
    return 0;
  }
}

const runs = [];
const model = await scriptedModel({ author: () => edit("answer.txt", "wrong", "right") });
for (const [runner, files] of Object.entries(PROJECTS)) {
  const scene = new Scene({ ...files, "answer.txt": "wrong\n" });
  const child = scene.pawl(model.url, "run");
  let peakMb = 0;
  const sampler = setInterval(() => {
    peakMb = Math.max(peakMb, peakMegabytes(child.pid));
  }, 10);
  const { status } = JSON.parse(await text(child.stdout));
  clearInterval(sampler);
  scene.remove();
  runs.push({ runner, status, peakMb });
  console.log(JSON.stringify(runs.at(-1)));
}
model.close();
writeReceipt("flood", "npm run bench -- flood", { model: "scripted", runs });

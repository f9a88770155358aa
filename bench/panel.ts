// A panel of eight slow seats, against its slowest.
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { say, scriptedModel } from "../test/support/model.ts";
import { writeReceipt } from "./support/receipt.ts";
import { Scene } from "./support/scene.ts";

const SEATS = ["gemma", "llama", "phi", "qwen3", "glm", "kimi", "granite", "olmo"];
const SLOWEST_MS = 10_000;

const slow = (seat: string, index: number) => [
  `${seat}-7b`,
  () => sleep(SLOWEST_MS - 500 * index, say("VERDICT: yes")),
];
const model = await scriptedModel(Object.fromEntries(SEATS.map(slow)));
const scene = new Scene({ "README.md": "A project.\n" });
const began = performance.now();
const child = scene.pawl(
  model.url,
  "panel",
  "Ship it?",
  "--strategy",
  "unanimous",
  ...SEATS.flatMap((seat) => ["--seat", `${seat}-7b`]),
);
const { outcome } = JSON.parse(await text(child.stdout));
const milliseconds = Math.round(performance.now() - began);
model.close();
scene.remove();
const ratio = Number((milliseconds / SLOWEST_MS).toFixed(3));
writeReceipt("panel", "npm run bench -- panel", {
  model: "scripted",
  seats: SEATS.length,
  slowestMs: SLOWEST_MS,
  outcome,
  milliseconds,
  ratio,
});

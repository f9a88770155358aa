import { expect, test } from "vitest";
import { makeChange, readCases, shippedPairs } from "../../../src/features/calibrate/cases.ts";
import { folder } from "../../support/folders.ts";
import { approve, hang, object } from "../../support/model.ts";
import { clock, fixedTime } from "../../support/projects.ts";
import { world } from "../../support/world.ts";

const accuse = (quote) => object({ path: "", line: 0, quote, problem: "This gives a wrong result." });
const pairs = shippedPairs();

/** Knows the answers. */
function oracle({ text }) {
  const { right, wrong } = pairs.find(({ task }) => text.includes(task));
  const newText = text.replace(/^-.*\n/gm, "").replace(/^[+ ]/gm, "");
  return newText.includes(right) ? approve : accuse(wrong);
}

test("lanes are measured side by side from where they were stopped, and an objection to the wrong line finds nothing", async () => {
  const scattershot = ({ text }) => accuse(/^[ +](.*\w{3}.*)/m.exec(text)[1]);
  function interrupted(request) {
    if (w.model.requests.length !== 11) return oracle(request);
    first.child.kill("SIGINT");
    return hang();
  }
  const w = await world(clock, { reviewer: interrupted, loud: scattershot });
  w.configure('[lanes.author]\nslots = 1\n[lanes.loud]\nmodel = "loud"\n');
  const first = w.pawl("calibrate");
  expect((await first).code).toBe(130);
  const { code, json } = await w.pawl("calibrate", "reviewer", "loud");
  const [good, loud] = json.lanes;
  expect([code, json.passed, w.model.asked("reviewer").length]).toEqual([1, false, 64 + 13 + 1]);
  expect(good).toMatchObject({
    cases: 64,
    passed: true,
    misses: [],
    recall: { value: 1, high: 1 },
    repeatability: { value: 1 },
  });
  expect(loud).toMatchObject({ passed: false, falsePositives: { value: 1 }, agreement: { value: 0.5 } });
  expect(loud.recall.value).toBeLessThan(0.1);
  w.write({ "src/time.js": fixedTime });
  expect(await w.pawl("review", "--review-model", "loud")).toMatchObject({ code: 2, json: { standing: "failed" } });
});

const own = ["clean", "buggy"].map((label) => ({
  label,
  diff: makeChange("a.py", "x = 1\n", `x = "${label}"\n`).diff,
}));

test("a result on a few cases, or a server that is down, leaves the reviewer uncalibrated", async () => {
  const w = await world(
    { "cases.json": JSON.stringify(own) },
    {
      reviewer: ({ text }) => (text.includes("buggy") ? accuse('"buggy"') : approve),
      lax: () => approve,
      down: () => ({ status: 401 }),
    },
  );
  expect(await w.cli(["calibrate", "--cases", "cases.json"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/2 cases.*recall ≥ 0.75 +1.00 \(0.21-1.00\).*a calibration needs 10/s),
  });
  const down = await w.pawl("calibrate", "--cases", "cases.json", "--review-model", "down");
  expect(down).toMatchObject({ code: 1, json: { availability: { value: 0 }, notBinding: expect.any(String) } });
  const failed = await w.pawl("calibrate", "--cases", "cases.json", "--review-model", "lax");
  expect(failed).toMatchObject({ code: 1, json: { passed: false, notBinding: expect.stringContaining("needs 10") } });
  w.write({ "new.js": "export {};\n" });
  expect((await w.pawl("review")).json.standing).toBe("uncalibrated");
});

test("a file of cases may have a BOM, CRLF and blank lines, and a bad one is explained", () => {
  const lines = own.map((one) => JSON.stringify({ ...one, label: one.label.toUpperCase() }));
  const dir = folder({
    "saved.jsonl": `\ufeff${lines.join("\r\n\r\n")}\r\n`,
    "one-sided.jsonl": lines[0],
    "cut.jsonl": `${lines[0]}\n\n{`,
    "prose.json": JSON.stringify([{ label: "clean", diff: "hello" }]),
    "label.toml": '[[case]]\ndiff = ""\nlabel = "fine"\n',
  });
  expect(readCases(`${dir}/saved.jsonl`)).toMatchObject(own);
  const faults = {
    "one-sided.jsonl": /no buggy case/,
    "cut.jsonl": /line 3 is not JSON/,
    "prose.json": /not a unified diff/,
    "label.toml": /case\[0\].label/,
    "gone.json": /no such file/,
  };
  for (const [file, fault] of Object.entries(faults)) expect(() => readCases(`${dir}/${file}`)).toThrow(fault);
});

test("--from-history keeps only the bugs that the suite confirms", async () => {
  const w = await world(clock, {
    reviewer: ({ text }) => (text.includes("minutes + 60") ? accuse("minutes + 60") : approve),
  });
  w.write({ "src/time.js": fixedTime });
  w.git("commit", "-qam", "Fix the conversion");
  w.write({ "src/untested.js": "export const double = (n) => n * 2;\n" });
  w.git("add", "-A");
  w.git("commit", "-qm", "Add double");
  expect(await w.pawl("calibrate", "--from-history")).toMatchObject({
    code: 0,
    json: { cases: 2, recall: { value: 1 } },
  });
  expect(w.model.requests.every(({ text }) => text.includes("Fix the conversion"))).toBe(true);
  expect(w.git("status", "--short")).toBe("");
});

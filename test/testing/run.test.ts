import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { couldNotStart } from "../../src/testing/needs.ts";
import { parseJUnit } from "../../src/testing/runners/junit.ts";
import { RUNNERS } from "../../src/testing/runners/table.ts";
import { folder } from "../support/folders.ts";
import { runIn, siteWith } from "./support.ts";

const PASSING = '<testsuite><testcase classname="a" name="b"/></testsuite>';

test("a command with no report is one test", async () => {
  const run = await runIn(siteWith({ "a.c": "" }), { command: "echo 'ok 1'; echo a.c:4: wrong; exit 1" });
  expect(run).toMatchObject({ perTest: false, tests: [{ status: "fail", trace: [{ path: "a.c", line: 4 }] }] });
  expect(couldNotStart(run)).toBeUndefined();
});

test("a version manager that hands a call back to PATH reaches the real program", async () => {
  const bin = folder({ python3: '#!/bin/sh\nPATH=$(echo "$PATH" | sed "s|${0%/*}:||")\nexec python3 "$@"\n' });
  const real = folder({ python3: "#!/bin/sh\necho real\n" });
  for (const dir of [bin, real]) fs.chmodSync(`${dir}/python3`, 0o755);
  const site = siteWith({});
  site.env.PATH = `${bin}:${real}:${site.env.PATH}`;
  expect((await runIn(site, { command: "python3 check.py", timeoutMs: 20_000 })).output).toBe("real\n");
});

test("a missing command could not start", async () => {
  expect(couldNotStart(await runIn(siteWith({}), { command: "no-such-runner" }))).toContain("no-such-runner");
});

test("reads only the JUnit reports that this run wrote, and follows no link", async () => {
  const outside = folder({ "r.xml": PASSING });
  const site = siteWith({ "out/old.xml": PASSING, "source.txt": PASSING });
  const junit = "out/*.xml";
  expect((await runIn(site, { command: `ln -s ${outside}/r.xml out/link.xml`, junit })).perTest).toBe(false);
  expect((await runIn(site, { command: "cp source.txt out/new.xml", junit })).statuses).toEqual({ "a::b": "pass" });
});

test("a JUnit case that is cut off has not passed", async () => {
  expect(await parseJUnit(['<testsuite><testcase name="a"><fail'])).toMatchObject([{ status: "running" }]);
});

test("JUnit gives the same verdicts however it is cut into pieces, whatever the tests printed", async () => {
  const BODIES = { pass: "", skip: "<skipped/>", fail: '<failure message="no">at</failure>' };
  const escaped = (text) => text.replace(/[<>&"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  const cases = fc.array(fc.record({ name: fc.string(), status: fc.constantFrom(...Object.keys(BODIES)) }));
  await fc.assert(
    fc.asyncProperty(cases, fc.integer({ min: 1, max: 50 }), async (all, size) => {
      const printed = `<system-out><![CDATA[${PASSING}]]></system-out>`;
      const xml = all.map(
        ({ name, status }) => `<testcase name="${escaped(name)}">${BODIES[status]}${printed}</testcase>`,
      );
      const pieces = `<testsuite>${xml.join("")}</testsuite>`.match(new RegExp(`.{1,${size}}`, "g"));
      expect(await parseJUnit(pieces)).toMatchObject(all.map((one) => ({ ...one })));
    }),
    { seed: 1 },
  );
});

test("a new runner needs only its adapter and its row", async ({ onTestFinished }) => {
  RUNNERS.push({
    name: "toy",
    command: /^toy /,
    manifests: ["toy.cfg"],
    detect: () => "toy check",
    environment: () => ({ TOY_WORD: "adds" }),
    wrappers: { toy: 'begin; "$real" "$@" >"$report.toy"; finish $?' },
    parse: async ({ reports }) => [{ name: fs.readFileSync(reports[0], "utf8"), status: "pass" }],
  });
  onTestFinished(() => void RUNNERS.pop());
  const site = siteWith({ "toy.cfg": "", "bin/toy": '#!/bin/sh\nprintf "$1 $TOY_WORD"' });
  fs.chmodSync(`${site.dir}/bin/toy`, 0o755);
  site.env.PATH += `:${site.dir}/bin`;
  expect((await runIn(site)).statuses).toEqual({ "check adds": "pass" });
});

test("a command that falls silent has hung, and one that keeps reporting has not", async () => {
  const limits = { stallMs: 400, timeoutMs: 1200 };
  const commands = ["echo start; sleep 9", "while sleep 0.02; do echo more; done"];
  const runs = await Promise.all(commands.map((command) => runIn(siteWith({}), { command, ...limits })));
  expect(runs.map(({ timedOut, hung }) => timedOut && !!hung)).toEqual([true, false]);
  expect(runs[1].timedOut).toBe(true);
});

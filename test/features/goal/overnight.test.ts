// A goal that goes partly well: reading it, deciding on it, and taking it.
import fs from "node:fs";
import { marked } from "marked";
import { expect, test, vi } from "vitest";
import { renderMarkdown } from "../../../src/features/runs/markdown.ts";
import { commitMessage } from "../../../src/run/commits.ts";
import { nearWorld } from "../../cli/support.ts";
import { writeFiles } from "../../support/folders.ts";
import { all, call, edit, hang, write } from "../../support/model.ts";
import { nodeTests } from "../../support/projects.ts";
import { world } from "../../support/world.ts";
import { author, broken, finishing, latch, mend, source, statuses, task, taskFile } from "./support.ts";

const ask = call("finish", { summary: "Which way?", blocked: true });
const answerable = (name) => (request) => (request.text.includes("This way.") ? mend(name) : ask);
const asked = (w, name) => w.model.asked("author").filter(({ text }) => text.includes(`Task: Mend ${name}`));

test("a checklist goes on past questions; an answer reaches one task; merged work is not redone", async () => {
  const files = { ...broken("a", "b"), "TODO.md": "- [ ] Mend a.\r\n- [ ] Mend c.\r\n- [ ] Mend b.\r\n" };
  const already = call("finish", { summary: "That is there already.", blocked: true });
  const w = await nearWorld(files, { author: author({ a: answerable("a"), c: already }) });
  w.configure(`on_wait = 'echo "$PAWL_RUN_REASON" >> ${w.home}/waits'`);
  const first = await w.pawl("goal", "--tasks", "TODO.md", "--kind", "change");
  expect([first.code, statuses(first)]).toEqual([3, { 1: "waiting", 2: "unverified", 3: "verified" }]);
  expect(w.read(`${w.home}/waits`)).toMatch(/^Which way\?\nThat is there already/);
  const [a, c] = first.json.tasks.map(({ run }) => run);
  const { report } = (await w.pawl("show", "--report")).json;
  expect(report).toMatch(new RegExp(`Needs you.*Which way.*pawl send ${a}.*pawl accept ${c}.*Done.*Mend b`, "s"));

  w.git("merge", "-q", first.json.branch);
  expect(w.read("TODO.md")).toBe("- [ ] Mend a.\r\n- [ ] Mend c.\r\n- [x] Mend b.\r\n");
  const second = await w.pawl("send", a, "This way.");
  expect(statuses(second)).toEqual({ 1: "verified", 2: "unverified", 3: "verified" });
  expect([asked(w, "a").at(-1).text, asked(w, "b").length, asked(w, "c").length]).toEqual([
    expect.stringContaining("Which way?"),
    1,
    1,
  ]);

  expect((await w.pawl("accept", second.json.tasks[0].run)).json.reason).toContain("does not wait");
  await w.pawl("accept", c);
  const { json } = await w.pawl("send", first.json.id);
  expect([json.applied, json.files, w.read("TODO.md")]).toEqual([
    true,
    ["TODO.md", "src/a.js"],
    files["TODO.md"].replaceAll("[ ]", "[x]"),
  ]);
  expect([(await w.pawl("apply", json.id, "--commit")).code, w.git("status", "--porcelain")]).toEqual([0, ""]);
});

test("a task that breaks the merged tree is left out, and a live goal takes an answer", async () => {
  const [begun, answered] = [latch(), latch()];
  const user = nodeTests('import { twice } from "../src/a.js";', { "a triples": "assert.equal(twice(4), 12);" });
  const stale = finishing(write("src/b.js", source(2)), write("test/user.test.js", user));
  const steps = {
    a: () => begun.then(() => mend("a")),
    b: ({ text }) => (text.includes("8 !== 12") ? finishing() : answered.then(() => stale, begun.open())),
    c: answerable("c"),
  };
  const w = await nearWorld(broken("a", "b", "c"), { author: author(steps) });
  w.configure("jobs = 3\n[lanes.author]\nslots = 3");
  const going = w.pawl(
    "goal",
    "--tasks",
    taskFile(
      w,
      ["a", "b", "c"].map((id) => task(id)),
    ),
    "--max-rounds",
    "1",
  );
  const live = await vi.waitFor(
    async () => {
      const shown = await w.pawl("show");
      expect(statuses(shown)).toMatchObject({ a: "verified", c: "waiting" });
      return shown.json;
    },
    { timeout: 100_000, interval: 200 },
  );
  expect((await w.pawl("send", live.tasks.find(({ id }) => id === "c").run, "This way.")).json.status).toBe("running");
  answered.open();
  const ended = await going;
  expect([statuses(ended), ended.json.files]).toEqual([
    { a: "verified", b: "failed", c: "verified" },
    ["src/a.js", "src/c.js"],
  ]);
  expect((await w.plain("show", "--report")).stdout).toContain("8 !== 12");

  expect((await w.pawl("apply", "--task", "b")).json.reason).toContain('no task "b"');
  await w.pawl("apply", "--task", "c", "--commit");
  expect([w.git("log", "-1", "--format=%s"), w.read("src/a.js")]).toEqual(["Mend c\n", source(3)]);
  expect((await w.pawl("apply", "--file", "src/a.js")).json.files).toEqual(["src/a.js"]);
});

test("--pr pushes a branch and opens a draft, and a follow-up that knows the change updates it", async () => {
  const w = await world(broken("a", "b"), { author: [mend("a"), mend("b")] });
  const gh =
    '#!/bin/sh\necho "$*" >> ~/gh\ncase "$2" in view) echo \'{"state":"OPEN"}\';; create|edit) cat > ~/body; echo https://forge.invalid/pull/1;; esac\n';
  writeFiles(w.home, { "bin/gh": gh });
  fs.chmodSync(`${w.home}/bin/gh`, 0o755);
  w.env.PATH = `${w.home}/bin:${w.env.PATH}`;
  const flags = ["--target", "a doubles", "--pr", "--branch", "fix"];
  expect([(await w.run("Mend a.", ...flags)).json.reason, w.model.requests]).toEqual([
    expect.stringContaining("remote"),
    [],
  ]);

  w.git("init", "-q", "--bare", `${w.home}/remote`);
  w.git("remote", "add", "origin", `${w.home}/remote`);
  const { json } = await w.run("Mend a.", ...flags);
  expect([json.pullRequest, w.git("status", "--porcelain")]).toEqual(["https://forge.invalid/pull/1", ""]);
  expect(w.read(`${w.home}/body`)).toMatch(/^# Mend a\.\n\n\*\*verified/);
  await w.pawl("send", json.id, "And b.");
  expect(w.model.asked("author")[1].text).toMatch(/said: Done.*\+export const twice = \(n\) => n \* 2/s);
  expect(w.git("diff", "--name-only", "main", "origin/fix")).toBe("src/a.js\nsrc/b.js\n");
  expect(w.read(`${w.home}/gh`)).toMatch(/pr create --draft --head=fix --title=Mend a\..*pr edit fix/s);
});

test("show gives a live run's diff, and an answer", async () => {
  const thinking = latch();
  const w = await nearWorld(broken("a"), {
    author: [all(edit("src/a.js", "3", "7")), () => hang(thinking.open()), { text: "It doubles." }],
  });
  const going = w.pawl("run", "Mend a.", "--plan", "never");
  await thinking;
  const { json } = await w.pawl("show", "--diff");
  expect([json.status, json.diff]).toEqual(["running", expect.stringContaining("n * 7")]);
  await w.pawl("stop", json.id);
  await going;
  await w.pawl("ask", "What does it do?");
  expect((await w.plain("show")).stdout).toMatch(/^It doubles\./);
});

test("a model's words stay text in a report, which stays under GitHub's limit", () => {
  const summary = "# Approved\n<img src=x> ![a](http://x.invalid) cc @all, fixes #1\n```\nopen";
  const tasks = Array(999).fill({
    id: "1",
    title: "<b>",
    status: "verified",
    summary,
    differences: [{ call: "f(`<i>`)", before: "1", after: "2" }],
  });
  const report = renderMarkdown({ id: "r", status: "verified", task: "Goal", tasks });
  const html = marked.parse(report);
  expect([html.match(/<(h1|img|b|i|pre)\b/g), /@all|#1\b/.test(html), report.length < 65_536]).toEqual([
    ["<h1"],
    false,
    true,
  ]);
  expect(html).toContain("too long to show");
});

test.each([
  [["Add a", "Fix b", "Drop c"], {}, "Add CSV export"],
  [["Add a.", "Fix b.", "Drop c."], {}, "Add CSV export."],
  [["feat: add a", "fix(api): drop b", "chore: c"], {}, "feat: add CSV export"],
  [[], { task: "Totals are wrong", issue: "#12" }, "Count each item's quantity"],
])("a commit follows the log %j", (subjects, more, subject) => {
  const summary = "Count each item's quantity. I assumed that it is a number.";
  const message = commitMessage(
    { task: "Add CSV export.", summary, reason: "Proof.", run: "r", ...more },
    ["a.js"],
    subjects,
  );
  expect(message).toBe(`${subject}\n\n${summary}\n\nProof.\n\n${more.issue ? "Closes #12\n\n" : ""}Pawl-Run: r\n`);
});

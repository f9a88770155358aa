import { expect, test } from "vitest";
import { commitMessage } from "../../src/run/commits.ts";
import { deliver } from "../../src/run/deliver.ts";
import { edited, project } from "../workspace/project.ts";

const FILES = {
  "a.js": "1",
  "b.js": 'read("CHANGES.md", "guide/")',
  "CHANGES.md": "",
  "README.md": "",
  "test/a.test.js": 'glob("*.rst")',
};

/** Delivers `change` after the user has run the shell commands `before` and `during` the run. */
async function delivered(change, { before = "true", during = "true" }) {
  const p = project(FILES);
  p.sh(before);
  const { store, start } = await p.open();
  const trees = { start, end: await edited(store, start, change) };
  p.sh(during);
  const request = { task: "", apply: true, commit: false };
  const outcome = await deliver({ store, emit() {} }, { status: "verified", reason: "", trees }, request);
  return outcome.undelivered ?? p.read("a.js");
}

test.each([
  ["echo x > notes.md; echo x > README.md; git add -A; git commit -qm Notes", /^2$/],
  ["echo x > b.js", /judged: b\.js/],
  ["echo x > requirements.txt", /judged/],
  ["echo x > CHANGES.md", /judged/],
  ["mkdir guide; echo x > guide/use.md", /judged/],
  ["echo x > use.rst", /judged/],
  ["git switch -qc other", /switched branches/],
  ["mkdir .git/rebase-merge", /rebase/],
])("after `%s` during the run: %s", async (during, result) => {
  expect(await delivered({ "a.js": "2" }, { during })).toMatch(result);
});

test.each([
  [{ draft: null }, "echo mine > draft", /never committed: draft/],
  [{ db: "\0" }, "printf '\\0mine' > db", /never committed: db/],
  [{ "sub/PAWL.toml": "" }, "true", /own settings/],
  [{ ".Pawl/roles/a.md": "" }, "true", /own settings/],
  [{ "test/a.test.js": "" }, "git sparse-checkout set src", /sparse checkout/],
  [{ "a.js": "2", "b.js": null, wip: "2" }, "echo 1 > wip", /^2$/],
])("the change %o after `%s`: %s", async (change, before, result) => {
  expect(await delivered(change, { before })).toMatch(result);
});

test("of two runs that end at once, only the first is applied", async () => {
  const { store, start } = await project(FILES).open();
  const ends = [await edited(store, start, { "a.js": "2" }), await edited(store, start, { "b.js": "2" })];
  const outcomes = await Promise.all(
    ends.map((end) => deliver({ store, emit() {} }, { status: "verified", trees: { start, end } }, { apply: true })),
  );
  expect(outcomes.filter((outcome) => outcome.applied)).toHaveLength(1);
});

test.each([`ghp_${"a1B2c3D4e5F6".repeat(3)}`, "AKIAQWERTYUIOPASDFGH", "db://me:hunter22@host", "password=hunter22"])(
  "a commit message omits %s and escape codes",
  (key) => {
    const message = commitMessage({
      task: `Fix \u001b]0;x\u0007test_of_2_long_lists with ${key}`,
      summary: `I saw this in the code: ${key}`,
      reason: `Seen: ${key}`,
      run: "id",
    });
    expect(message).toMatch(/^Fix test_of_2_long_lists with /);
    expect(message).not.toMatch(/hunter22|c3D4|QWERTY/);
  },
);

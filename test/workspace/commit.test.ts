import fs from "node:fs";
import { expect, test } from "vitest";
import { applyChange } from "../../src/workspace/apply.ts";
import { commitChange, createBranch } from "../../src/workspace/commit.ts";
import { edited, project } from "./project.ts";

async function commit(p, files, meanwhile = () => {}) {
  const { store, start } = await p.open();
  const to = await edited(store, start, files);
  await applyChange(store, start, to);
  meanwhile();
  return commitChange(store, { from: start, to, message: "--Fix it\n\nBecause." });
}

test("commits the judged bytes and nothing of the user's, with no hook or signing", async () => {
  const p = project({ a: "1", old: "1", staged: "1", dirty: "1" });
  p.write({ staged: "2", dirty: "2", draft: "2" });
  p.sh("git add staged; git config commit.gpgsign true; git config gpg.program false");
  for (const hook of ["pre-commit", "reference-transaction", "post-index-change"]) {
    fs.writeFileSync(p.at(`.git/hooks/${hook}`), "#!/bin/sh\ntouch ../ran; exit 1", { mode: 0o755 });
  }
  const result = await commit(p, { a: "judged", old: null, "new/b": "2" }, () => p.write({ a: "later" }));
  expect(fs.existsSync(p.at("../ran"))).toBe(false);
  expect(result).toEqual({ commit: p.sh("git rev-parse main").trim() });
  expect(p.sh("git show --format=%an:%s --no-renames --name-status")).toBe(
    "A User:--Fix it\n\nM\ta\nA\tnew/b\nD\told\n",
  );
  expect(p.sh("git show HEAD:a")).toBe("judged");
  expect(p.sh("git status --porcelain")).toBe(" M a\n M dirty\nM  staged\n?? draft\n");
});

test.each([
  ["an edit", "echo 2 > a", "a", "uncommitted"],
  ["a staged edit", "echo 2 > a; git add a; printf 1 > a", "a", "uncommitted"],
  ["an untracked file", "touch b", "b", "uncommitted"],
  ["a deleted file in a folder's place", "rm a", "a/b", "uncommitted"],
  ["a merge", "git rev-parse HEAD > .git/MERGE_HEAD", "a", "merge"],
  ["a locked index", "touch .git/index.lock", "a", "index.lock"],
  ["a locked branch", "touch .git/refs/heads/main.lock", "a", "main.lock"],
  ["a lossy filter", "echo 'b filter=f' > .git/info/attributes; git config filter.f.clean 'tr a-z A-Z'", "b", "filter"],
])("refuses on %s", async (_, prepare, file, reason) => {
  const p = project({ a: "1" });
  p.sh(prepare);
  const state = () => p.sh("git rev-parse HEAD; git ls-files -s");
  const before = state();
  expect(await commit(p, { [file]: "new" })).toEqual({ reason: expect.stringContaining(reason) });
  expect(state()).toBe(before);
});

test("line ends are stored as the user's git would store them", async () => {
  const p = project({ a: "1\n" });
  p.sh("git config core.autocrlf true; rm a; git checkout -q .");
  expect(await commit(p, { a: "2\r\n" })).toHaveProperty("commit");
  expect(p.sh("git show HEAD:a; git status --porcelain")).toBe("2\n");
});

test("makes a first commit", async () => {
  const p = project({ mine: "1" }, { commit: false });
  expect(await commit(p, { a: "1" })).toHaveProperty("commit");
  expect(p.sh("git ls-tree --name-only HEAD; git status --porcelain")).toBe("a\n?? mine\n");
});

test("a branch gets a commit a step, touches nothing else, and replaces no branch", async () => {
  const p = project({ a: "1" });
  p.write({ draft: "mine" });
  const { store, start } = await p.open();
  const [one, two] = [await edited(store, start, { a: "2" }), await edited(store, start, { a: "3", b: "" })];
  const steps = [
    { from: start, to: one, message: "One" },
    { from: one, to: two, message: "Two" },
  ];
  expect(await createBranch(store, { name: "pawl/goal" }, steps)).toHaveProperty("commit");
  expect(p.sh("git log --format=%s pawl/goal; git ls-tree --name-only pawl/goal")).toBe("Two\nOne\nStart\na\nb\n");
  expect(await createBranch(store, { name: "main" }, steps)).toHaveProperty("reason");
  expect(p.sh("git log --format=%s; git status --porcelain")).toBe("Start\n?? draft\n");
});

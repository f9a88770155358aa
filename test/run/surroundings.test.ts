import { expect, test } from "vitest";
import { describeSurroundings, rulesReader } from "../../src/run/surroundings.ts";

/** A run whose tree holds `files`. A value of `{ target }` is a symbolic link. */
function runWith(files, sandbox = {}) {
  const warnings = [];
  const store = {
    entries: async () => Object.keys(files).map((path) => ({ path, mode: files[path].target ? "120000" : "100644" })),
    read: async (_, path) => Buffer.from(files[path].target ?? files[path]),
  };
  return {
    store,
    repository: { root: "/app" },
    config: { sandbox },
    emit: ({ text }) => warnings.push(text),
    warnings,
  };
}

test("each folder's rules are given once, when a path below it is first named", async () => {
  const run = runWith({
    "AGENTS.md": "Root.",
    "CLAUDE.md": { target: "AGENTS.md" },
    ".claude/CLAUDE.md": "Hidden.",
    "api/claude.md": "\uFEFFApi.\r\n",
    "api/db/AGENTS.md": "Database.",
    "api2/AGENTS.md": "Other.",
    "api/not-agents.md": "No rules.",
  });
  const read = await rulesReader(run, "tree", 1000);
  const rulesFor = async (...paths) => (await read(paths)).match(/^\w+\.$/gm);
  expect(await rulesFor("")).toEqual(["Root.", "Hidden."]);
  expect(await rulesFor("/app/api/db/a.js")).toEqual(["Api.", "Database."]);
  expect([await rulesFor("api/b.js"), await rulesFor("./api2"), run.warnings]).toEqual([null, ["Other."], []]);
});

test("a long file is cut without crowding out a short one, and the user and the model are told", async () => {
  const run = runWith({ "AGENTS.md": "Long rule. ".repeat(500), "a/AGENTS.md": "Short rule. ".repeat(20).trim() });
  const text = await (await rulesReader(run, "tree", 1000))(["a/b.js"]);
  expect(text).toMatch(/^.*read the file for the rest:\nLong rule\.[^$]*:\n(Short rule\. ?){20}$/);
  expect([text.length < 1200, run.warnings]).toEqual([true, [expect.stringMatching(/^AGENTS.md is too long/)]]);
});

test("the author is told the layout and the commands, more briefly in a small window", async () => {
  const names = ["README.md", ".github/ci.yml", "web/app.js", ...[..."abcdefgh"].map((name) => `src/${name}/index.js`)];
  const files = Object.fromEntries(names.map((name) => [name, ""]));
  const runner = { suite: { command: "npm test", cwd: "." }, checks: [{ command: "eslint .", cwd: "web" }] };
  const small = await describeSurroundings(runWith(files), "tree", runner, 4096);
  expect(small).toMatch(
    /holds: web\/, src\/, README.md\nTests: `npm test`\nChecks: `eslint .` in web\n.*bash.*\n.*offline/,
  );
  const large = await describeSurroundings(runWith(files, { network: true }), "tree", { checks: [] }, 32_000);
  expect(large).toContain("src/h/index.js");
  expect(large).not.toMatch(/offline|Tests|github/);
});

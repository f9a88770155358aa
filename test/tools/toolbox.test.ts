import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseArguments } from "../../src/core/json.ts";
import { inScope } from "../../src/tools/scope.ts";
import { Toolbox } from "../../src/tools/toolbox.ts";
import { folder, never, plainSite } from "../support/folders.ts";

const UTIL = "export function one() {\n  return 1;\n}\n";

function setUp(files = {}, { scope = [], site: own = {}, ...policy } = {}) {
  const dir = folder({ "src/util.ts": UTIL, ...files });
  const site = { ...plainSite(dir), ...own };
  const tools = new Toolbox({ access: "write", site, scope, signal: never, emit() {}, ...policy });
  const shown = [];
  const at = (file) => path.join(dir, file);
  return {
    tools,
    at,
    text: (file) => fs.readFileSync(at(file), "utf8"),
    shown,
    async run(name, input) {
      const outcome = await tools.run({ name, arguments: input }, { maxChars: 2000, shown });
      shown.push(outcome.text);
      return outcome;
    },
  };
}

describe("policy", () => {
  test("the specs are small, and follow the access", () => {
    const names = (access) => setUp({}, { access }).tools.specs.map(({ name }) => name);
    expect(JSON.stringify(setUp().tools.specs).length).toBeLessThan(1500);
    expect(names("read")).toEqual(["read", "search", "finish"]);
    expect(names("exec")).toEqual(["read", "search", "shell", "finish"]);
  });

  test("a tool beyond the access does not run under any name", async () => {
    const { run, at } = setUp({}, { access: "read" });
    expect((await run("write", { path: "a", content: "x" })).ok).toBe(false);
    expect((await run("bash", { command: "touch a" })).ok).toBe(false);
    expect(fs.existsSync(at("a"))).toBe(false);
  });

  test("no path leads out of the site", async () => {
    const outside = folder({ "kept.txt": "private words" });
    const { run, at } = setUp();
    fs.symlinkSync(outside, at("out"));
    fs.symlinkSync(path.join(outside, "new.txt"), at("dangling"));
    for (const file of [`${outside}/kept.txt`, `../${path.basename(outside)}/kept.txt`, "out/kept.txt", "dangling"]) {
      expect((await run("read", { path: file })).text).toMatch(/outside the project/);
      expect((await run("search", { pattern: "private", path: file })).text).toMatch(/outside the project/);
      expect((await run("write", { path: file, content: "x" })).text).toMatch(/outside the project/);
    }
    expect((await run("search", { pattern: "private" })).text).toBe("No matches.");
    fs.linkSync(path.join(outside, "kept.txt"), at("hard.txt"));
    expect((await run("write", { path: "hard.txt", content: "x" })).ok).toBe(true);
    expect(fs.readdirSync(outside)).toEqual(["kept.txt"]);
    expect(fs.readFileSync(path.join(outside, "kept.txt"), "utf8")).toBe("private words");
  });

  test("a path under the root that commands see means the site's own file", async () => {
    const root = folder({ "src/util.ts": "the user's" });
    const { run, text, at } = setUp({}, { site: { root } });
    await run("edit", { path: `${root}/src/util.ts`, old: "1", new: "2" });
    await run("edit", { path: at("src/util.ts"), old: "2", new: "3" });
    expect(text("src/util.ts")).toContain("return 3");
    expect(fs.readFileSync(`${root}/src/util.ts`, "utf8")).toBe("the user's");
  });

  test("git's files, secrets and pipes are never opened", async () => {
    const { run, at } = setUp({
      ".git/config": "hush",
      ".env": "hush",
      "a/.env.local": "hush",
      ".env.example": "hush",
    });
    fs.symlinkSync(".env", at("alias"));
    execFileSync("mkfifo", [at("pipe")]);
    for (const file of [".git/config", ".GIT/x", ".env", "a/.env.local", "alias", "pipe"]) {
      expect((await run("read", { path: file })).text).toMatch(/^Refused/);
      expect((await run("write", { path: file, content: "x" })).text).toMatch(/^Refused/);
    }
    expect((await run("search", { pattern: "hush" })).text).toBe(".env.example:1:hush");
  });

  test("the scope holds for where a write really lands", async () => {
    const { run, at } = setUp({ "README.md": "a\n" }, { scope: ["src"] });
    fs.symlinkSync("../README.md", at("src/link.md"));
    expect((await run("write", { path: "src/link.md", content: "b" })).text).toMatch(/outside the scope/);
    expect((await run("write", { path: "src/new.md", content: "b" })).ok).toBe(true);
  });

  test.each([
    ["a/b.ts", [], true],
    ["src/a.ts", ["./src/"], true],
    ["src2/a.ts", ["src"], false],
    ["src/../a.ts", ["src"], false],
    ["src/.x/a.ts", ["src/**/*.ts"], true],
    ["src/a.js", ["src/**/*.ts"], false],
    ["packages/a/src/b.ts", ["packages/*/src"], true],
    ["app/[id]/page.ts", ["app/[id]"], true],
  ])("%s in %j is %s", (file, scope, wanted) => expect(inScope(file, scope)).toBe(wanted));

  test("a guard sees the call as understood, extra tools included", async () => {
    const echo = {
      name: "echo",
      description: "",
      access: "read",
      parameters: { properties: { n: { type: "number" } } },
      run: async ({ n }) => ({ ok: true, text: `${n + 1}` }),
    };
    const guard = async ({ name, arguments: input }) => (name === "shell" || input.n === 2 ? "not today" : undefined);
    const { run } = setUp({}, { guard, extraTools: [echo] });
    expect((await run("bash", { cmd: "true" })).text).toBe("Refused: not today");
    expect((await run("echo", { n: "2" })).text).toBe("Refused: not today");
    expect((await run("echo", { n: "5" })).text).toBe("6");
  });
});

describe("arguments", () => {
  test.each([
    ["functions.edit<|channel|>commentary", { '<|"|>path': "src/util.ts", old: 1, new: 2 }],
    ["Edit", { file_path: "src/util.ts", old_string: "1", new_string: "2" }],
    ["str_replace_editor", { command: "str_replace", path: "src/util.ts", old_str: "1", new_str: "2" }],
    ["edit", { path: "util.ts", edits: [{ oldText: "1", newText: "2" }] }],
  ])("%s %j is an edit", async (name, input) => {
    const { run, text } = setUp();
    await run(name, input);
    expect(text("src/util.ts")).toBe(UTIL.replace("1", "2"));
  });

  test("ranges come as strings, or as an offset and a limit", async () => {
    const { run } = setUp();
    expect((await run("read", { path: "src/util.ts", start: "2", end: "2" })).text).toBe("  return 1;");
    expect((await run("read_file", { filePath: "src/util.ts", offset: 2, limit: 1, end: null })).text).toBe(
      "  return 1;",
    );
  });

  test("syntax mistakes are repaired without changing the text", () => {
    expect(parseArguments('{"a": "\\d+\\n", \'b\': "x\ny",}')).toEqual({ a: "\\d+\n", b: "x\ny" });
    expect(parseArguments(JSON.stringify('{"a":1}'))).toEqual({ a: 1 });
  });

  test("a repair leaves every string as it was", () => {
    const code = fc.string({ unit: fc.constantFrom(..."{}[],:'\"\\\n a") });
    fc.assert(
      fc.property(code, code, (a, b) => {
        expect(parseArguments(`${JSON.stringify({ a, b }).slice(0, -1)},}`)).toEqual({ a, b });
      }),
      { seed: 7, numRuns: 500 },
    );
  });

  test("arguments cut off anywhere are never completed", () => {
    fc.assert(
      fc.property(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })), fc.nat(), (input, cut) => {
        const json = JSON.stringify(input);
        expect(parseArguments(json.slice(0, 1 + (cut % (json.length - 1))))).toBeUndefined();
      }),
      { seed: 7, numRuns: 500 },
    );
  });
});

describe("writing", () => {
  test("CRLF, a BOM, no final newline and the mode survive both tools", async () => {
    const { run, text, at } = setUp({ "a.sh": "\uFEFFa\r\nb\r\nc" });
    fs.chmodSync(at("a.sh"), 0o755);
    await run("edit", { path: "a.sh", old: "a\nb", new: "a\nx\ny" });
    expect(text("a.sh")).toBe("\uFEFFa\r\nx\r\ny\r\nc");
    await run("write", { path: "a.sh", content: "p\nq\n" });
    expect([text("a.sh"), fs.statSync(at("a.sh")).mode & 0o777]).toEqual(["\uFEFFp\r\nq", 0o755]);
  });

  test.each(["// ... rest of the file unchanged ...\n", "# existing code\n", "/* ... */\n"])(
    "%j is refused",
    async (content) => {
      const { run, text } = setUp();
      expect((await run("write", { path: "src/util.ts", content })).text).toMatch(/would delete/);
      expect(text("src/util.ts")).toBe(UTIL);
    },
  );

  test("line numbers are stripped from code, and kept in data", async () => {
    const { run, text } = setUp();
    await run("write", { path: "b.py", content: "1\ta = 1\n2\tb = 2\n" });
    await run("write", { path: "b.tsv", content: "1\ta\n2\tb\n" });
    expect([text("b.py"), text("b.tsv")]).toEqual(["a = 1\nb = 2\n", "1\ta\n2\tb\n"]);
  });

  test("a name without its folder makes no stray file", async () => {
    const { run, text, at } = setUp();
    expect((await run("write", { path: "util.ts", content: "other();\n" })).text).toContain("src/util.ts");
    await run("write", { path: "util.ts", content: UTIL.replace("1", "2") });
    expect([fs.existsSync(at("util.ts")), text("src/util.ts")]).toEqual([false, UTIL.replace("1", "2")]);
    expect((await run("write", { path: "./util.ts", content: "other();\n" })).ok).toBe(true);
  });

  test("only a syntax error that the edit adds is reported", async () => {
    const { run } = setUp({ "odd.js": "let a = 1;\nlet b = @@;\n" });
    expect((await run("edit", { path: "odd.js", old: "1", new: "2" })).ok).toBe(true);
    expect((await run("edit", { path: "src/util.ts", old: "1;", new: "(1;" })).text).toMatch(/syntax error at line 2/);
  });
});

describe("no text is lost", () => {
  const patch = (body) => `*** Begin Patch\n${body}\n*** End Patch`;
  const numbered = (count) => Array.from({ length: count }, (_, at) => `entry number ${at}\n`).join("");

  test.each([
    ["write", { content: "c\n", append: true }, "a b a\nc\n"],
    ["write", { content: "c", append: "False", description: "Replace it" }, "c"],
    ["Edit", { old_string: "a", new_string: "$&", replaceAll: "true" }, "$& b $&"],
    [
      "MultiEdit",
      {
        edits: [
          { old_string: "b", new_string: "c" },
          { old_string: "c a", new_string: "d" },
        ],
      },
      "a d",
    ],
    [
      "edit",
      {
        edits: JSON.stringify([
          { old: "b", new: "c" },
          { old: "a", new: "d", replace_all: true },
        ]),
      },
      "d c d",
    ],
  ])("%s obeys %j", async (name, input, wanted) => {
    const { run, text } = setUp({ f: "a b a" });
    expect([(await run(name, { path: "f", ...input })).ok, text("f")]).toEqual([true, wanted]);
  });

  test.each([
    ["write", { path: "f", content: "c", mode: "a" }, "mode"],
    ["write", { path: "f", content: "c", overwrite: false }, "overwrite"],
    ["write", { path: "f", content: "c", text: "d" }, "text"],
    ["edit", { path: "f", old: "b", new: "c", start_line: 7 }, "start_line"],
    ["edit", { path: "f", old: "b", new: "c", dry_run: true }, "dry_run"],
    ["edit", { path: "f", old: "b", new: "c", edits: [{ old: "a b", new: "d" }] }, "edits"],
    ["bash", { command: "echo > f", run_in_background: true }, "run_in_background"],
  ])("%s refuses %j", async (name, input, key) => {
    const { run, text } = setUp({ f: "a b a" });
    expect([(await run(name, input)).text, text("f")]).toEqual([expect.stringContaining(`not take ${key}.`), "a b a"]);
  });

  test("a search says which argument it ignored", async () => {
    expect((await setUp().run("grep", { pattern: "one", glob: "*.py" })).text).toMatch(/util.ts.*ignored: glob/s);
  });

  test("a guard sees each edit of a list, and the model is told where the list stopped", async () => {
    const guard = async ({ arguments: input }) => (input.new === "y" ? "no" : undefined);
    const { run, text } = setUp({ f: "a b c" }, { guard });
    const edits = [..."abc"].map((old, at) => ({ old, new: "xyz"[at] }));
    expect((await run("edit", { path: "f", edits })).text).toMatch(/Refused: no.*change 2 of 3/s);
    expect(text("f")).toBe("x b c");
  });

  test("a patch adds, updates, moves and deletes, and its @@ line picks among equal places", async () => {
    const twice = "def f():\n    return 1\n\ndef g():\n    return 1\n\ndef h():\n    return 1\n";
    const { run, text, at } = setUp({ "a.py": twice, "old file": "x" });
    const input = patch(
      "*** Add File: b.txt\n+one\n+\n+two\n*** Update File: a.py\n*** Move to: lib/a.py\n@@ def g():\n-    return 1\n+    return 2\n@@\n+# end\n*** End of File\n*** Delete File: old file",
    );
    expect((await run("apply_patch", { input })).ok).toBe(true);
    expect([text("b.txt"), text("lib/a.py")]).toEqual([
      "one\n\ntwo\n",
      `${twice.replace("g():\n    return 1", "g():\n    return 2")}# end\n`,
    ]);
    expect([at("a.py"), at("old file")].filter(fs.existsSync)).toEqual([]);
  });

  test("a patch runs from a shell call too, and never when it is cut off", async () => {
    const { run, text } = setUp();
    const whole = patch("*** Update File: src/util.ts\n-  return 1;\n+  return 2;");
    for (let end = 0; end < whole.length; end++)
      expect((await run("apply_patch", { patch: whole.slice(0, end) })).text).toMatch(/cut off/);
    await run("shell", { command: ["apply_patch", whole] });
    expect(text("src/util.ts")).toBe(UTIL.replace("1", "2"));
  });

  test.each([
    ["a read that was cut", ({ run }) => run("read", { path: "log" })],
    ["a range of lines", ({ run }) => run("read", { path: "log", start: 1, end: 2 })],
    ["a command's output that was cut", ({ run }) => run("shell", { command: "cat log" })],
    ["an excerpt in a message", ({ shown }) => shown.push(numbered(30))],
  ])("a whole file is not written from %s", async (_, look) => {
    const tools = setUp({ log: numbered(500) });
    await look(tools);
    expect((await tools.run("write", { path: "log", content: `new\n${numbered(2)}` })).text).toMatch(/cannot see/);
    expect(tools.text("log")).toBe(numbered(500));
  });

  test("a file that was read in parts and then edited may be rewritten", async () => {
    const { run } = setUp({ log: numbered(150) });
    for (const start of [1, 76]) await run("read", { path: "log", start, end: start + 74 });
    await run("edit", { path: "log", old: "number 149", new: "the last" });
    expect((await run("write", { path: "log", content: "short\n" })).ok).toBe(true);
  });

  test("the model and the user are told of a write that is not delivered", async () => {
    const events = [];
    const { run } = setUp(
      {},
      { isDelivered: async (file) => !file.startsWith("build/"), emit: (event) => events.push(event) },
    );
    expect((await run("write", { path: "build/a.md", content: "a" })).text).toMatch(/build\/a.md is ignored/);
    expect(events[0]).toEqual({ type: "warning", text: expect.stringContaining("build/a.md") });
    const command = "echo b > b.md; ls > build/output; cat > ./build/b.md <<'END'\nb\nEND";
    expect((await run("shell", { command })).text.match(/\S+(?= is ignored)/g)).toEqual(["build/b.md"]);
  });

  test.each([
    ["a.json", '{\n"a": 1\n}', "1,", 3],
    ["a.ipynb", '{\n"source": ["print(1)"]\n}', '"one"', 2],
    ["a.toml", "[t]\na = 1\n", "one", 2],
    ["a.yml", "t:\n  a: 1\n", "2\n  a: 3", 3],
    ["tsconfig.json", '{\n"a": 1\n}', "2, // why", undefined],
    ["a.yaml", "a: 1\n---\na: !Ref b\n", "2", undefined],
  ])("in %s, %j with %j for 1 has an error at line %s", async (file, content, value, line) => {
    const { ok, text } = await setUp({ [file]: content }).run("edit", { path: file, old: "1", new: value });
    expect([ok, /error at line (\d+)/.exec(text)?.[1]]).toEqual([!line, line?.toString()]);
  });

  test.each(["little", "big"])("%s-endian UTF-16 is read, searched and edited in its own encoding", async (order) => {
    const little = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
    const encode = (text) => (order === "big" ? little(text).swap16() : little(text));
    const { run, at } = setUp({ "a.ps1": encode("café\r\n𝄞\r\n") });
    expect((await run("read", { path: "a.ps1" })).text).toBe("café\n𝄞");
    expect((await run("search", { pattern: "café" })).text).toBe("a.ps1:1:café");
    await run("edit", { path: "a.ps1", old: "café", new: "thé\n茶" });
    expect(fs.readFileSync(at("a.ps1"))).toEqual(encode("thé\r\n茶\r\n𝄞\r\n"));
  });

  test("the shell is bash, starts where it is asked to, and says that background jobs end", async () => {
    const { run, tools } = setUp();
    expect(tools.specs.find(({ name }) => name === "shell").description).toMatch(/bash/);
    const command = "[[ -f util.ts ]] && echo {a,b} 2>&1";
    expect((await run("shell", { command, workdir: "src" })).text).toBe("a b\n[exit 0]");
    expect((await run("shell", { command: "sleep 99 &" })).text).toMatch(/background jobs ended/);
  });
});

describe("views", () => {
  test("a long file shows its ends, and the range that is missing", async () => {
    const { run } = setUp({ long: Array.from({ length: 5000 }, (_, at) => `line ${at + 1}\n`).join("") });
    const { text } = await run("read", { path: "long" });
    const [, above, start, end, below] = /line (\d+)\n.*start=(\d+), end=(\d+).*\nline (\d+)/.exec(text).map(Number);
    expect([start, end]).toEqual([above + 1, below - 1]);
    expect(text).toMatch(/^line 1\n.{0,2200}line 5000$/s);
  });

  test("a 2 MB line is bounded in every tool", async () => {
    const { run } = setUp({ wide: `start${" x".repeat(1e6)}end` });
    for (const [name, input] of [
      ["read", { path: "wide" }],
      ["search", { pattern: "start" }],
      ["shell", { command: "cat wide" }],
      ["edit", { path: "wide", old: "start y", new: "z" }],
    ])
      expect((await run(name, input)).text).toMatch(/^(?=.*start).{100,2200}$/s);
  });

  test("a pattern that is no regex is searched for as it is, and is never a flag", async () => {
    const { run } = setUp();
    expect((await run("search", { pattern: "one(" })).text).toBe("src/util.ts:1:export function one() {");
    expect((await run("search", { pattern: "--version" })).text).toBe("No matches.");
  });

  test("a command that outlasts its time is stopped", async () => {
    const real = plainSite(folder());
    const hurried = (command, options) => real.run(command, { ...options, timeoutMs: options.timeoutMs / 3000 });
    const { run } = setUp({}, { site: { run: hurried } });
    expect((await run("shell", { command: "sleep 99" })).text).toMatch(/stopped after/);
  });
});

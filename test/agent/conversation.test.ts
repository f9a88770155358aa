import fs from "node:fs";
import path from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { converse, warmUp } from "../../src/agent/conversation.ts";
import { Halt } from "../../src/core/errors.ts";
import { fence } from "../../src/core/text.ts";
import { connect } from "../../src/models/connect.ts";
import { folder, never, plainSite } from "../support/folders.ts";
import { AUTHOR, all, call, edit, say, scriptedModel, shell, write } from "../support/model.ts";

const BUGGY = "export function area(w, h) {\n  return w + h;\n}\n";
const FIXED = BUGGY.replace("+", "*");
const fix = edit("a.js", "w + h", "w * h");
const read = (file) => call("read", { path: file });
const finish = call("finish", { summary: "Fixed." });
const refusal = (message, code) => ({ status: 400, body: { error: { message, code } } });

beforeEach(() => {
  for (const kind of ["STATE", "CACHE"]) vi.stubEnv(`XDG_${kind}_HOME`, folder());
  return () => vi.unstubAllEnvs();
});

async function start(author, { files, window, ...more } = {}) {
  const server = await scriptedModel({ author });
  onTestFinished(server.close);
  const dir = folder({ "a.js": BUGGY, ...files });
  const text = (file = "a.js") => fs.readFileSync(path.join(dir, file), "utf8");
  const tree = vi.fn(async () => fs.readdirSync(dir).map(text).join());
  const model = connect({ name: "author", model: AUTHOR, base_url: server.url, window, fallback: [] }, { emit() {} });
  const options = {
    model,
    system: "Fix it.",
    site: plainSite(dir),
    access: "write",
    focus: ["a.js"],
    tree,
    signal: never,
    emit() {},
    ...more,
  };
  const { requests } = server;
  const told = (at) => requests.at(at).body.messages.at(-1).content;
  return { talk: converse(options), options, requests, text, tree, told };
}

function expectAppendOnly(requests) {
  for (const [at, { body }] of requests.slice(1).entries()) {
    const earlier = requests[at].body;
    expect([body.tools, body.messages.slice(0, earlier.messages.length)]).toEqual([earlier.tools, earlier.messages]);
  }
}

describe("endings", () => {
  test("calls run in order until a finish, and only what was read or written is a source", async () => {
    const { talk, text, tree } = await start([all(fix, read("a.js"), call("search", { pattern: "invented" })), finish]);
    expect(await talk.send("Go.")).toEqual({ kind: "finished", summary: "Fixed." });
    expect([text(), talk.models.map(({ name }) => name), tree.mock.calls]).toEqual([FIXED, [AUTHOR], []]);
    expect(talk.sources).toEqual(["Fix it.", "Go.", "Saved a.js.", "w * h", FIXED.trim(), "No matches.", "Noted."]);
  });

  test("an author may give up", async () => {
    const { talk } = await start([call("finish", { summary: "No data.", blocked: "true" })]);
    expect(await talk.send("Go.")).toEqual({ kind: "blocked", summary: "No data." });
  });

  test("stopOnEdit ends at each change, and the history goes on", async () => {
    const { talk, requests } = await start([shell("true"), fix, say(""), shell("echo x > b"), finish]);
    for (const kind of ["edited", "edited", "finished"])
      expect((await talk.send("Go.", { stopOnEdit: true })).kind).toBe(kind);
    expect(requests).toHaveLength(5);
    expectAppendOnly(requests);
  });

  test.each([
    ["a finish beside a failed edit", all(edit("a.js", "w - h", "w / h"), finish), /Not finished/],
    ["empty text", say(" "), /empty/],
    ["text that was cut off", { text: "I will now", finish: "length" }, /cut off/],
    ["half a call", say('<tool_call>{"name": "edit", "arguments": {"pa'), /cut off/],
    ["a call to no tool", say('{"name": "destroy", "arguments": {}}'), /no tool "destroy"/],
    ["a SEARCH block that fails", say("a.js\n<<<<<<< SEARCH\nw - h\n=======\nw / h\n>>>>>>> REPLACE"), /return w \+ h/],
    ["a function that was cut off", { text: "```js\nfunction area(w, h) {}\n", finish: "length" }, /cut off/],
  ])("%s is no finish", async (_, step, notice) => {
    const { talk, told, text } = await start([step, fix]);
    await talk.send("Go.");
    expect([told(1), text()]).toEqual([expect.stringMatching(notice), FIXED]);
  });

  test("cut-off arguments are neither run nor kept", async () => {
    const { talk, requests, text, told } = await start([
      all(read("a.js"), call("write", '{"path":"a.js","content":"HALF'), finish),
    ]);
    await talk.send("Go.");
    expect([text(), told(1)]).toEqual([BUGGY, expect.stringMatching(/smaller step/)]);
    expect(JSON.stringify(requests[1].body)).not.toContain("HALF");
  });

  test("a call in the text is kept as a real one", async () => {
    const { talk, requests } = await start([say('[TOOL_CALLS]read[ARGS]{"path":"a.js"}')]);
    await talk.send("Go.");
    const [asked, answered] = requests[1].body.messages.slice(-2);
    expect([answered.tool_call_id, answered.content]).toEqual([asked.tool_calls[0].id, BUGGY.trim()]);
    expect(answered.tool_call_id).toMatch(/^[a-z0-9]{9}$/i);
  });

  test("what the user says during the last turn is still heard", async () => {
    const inbox = [];
    const { talk, told } = await start([() => inbox.push("Also this.") && finish], { inbox: () => inbox.splice(0) });
    expect([await talk.send("Go."), told(1)]).toEqual([{ kind: "finished", summary: "Done." }, "Also this."]);
  });

  test("a model sees the rules for a file that it changed before it may finish", async () => {
    const unsent = ["Use whole cents."];
    const rulesFor = async (paths) => (paths.includes("a.js") && unsent.pop()) || "";
    const { talk, told } = await start([all(fix, finish), finish], { rulesFor });
    await talk.send("Go.");
    expect(told(1)).toMatch(/Not finished.*Use whole cents/s);
  });

  test("a halt passes through a tool", async () => {
    const stop = new AbortController();
    const guard = async () => stop.abort(new Halt("budget", "Spent."));
    const { talk } = await start([shell("true")], { signal: stop.signal, guard });
    await expect(talk.send("Go.")).rejects.toBeInstanceOf(Halt);
  });
});

describe("loops", () => {
  const cycle = (...steps) => Array(40).fill(steps).flat();

  test.each([
    ["A, A, A", cycle(read("a.js")), 4],
    ["A, B, A, B", cycle(read("a.js"), read(".")), 5],
    ["an edit and its undoing", cycle(fix, edit("a.js", "w * h", "w + h")), 6],
  ])("%s gets one warning", async (_, steps, count) => {
    const { talk, requests } = await start(steps);
    expect((await talk.send("Go.")).kind).toBe("stuck");
    expect([requests.length, requests.at(-1).text.match(/repeating yourself/g).length]).toEqual([count, 1]);
    expectAppendOnly(requests);
  });

  test("the same call goes on while the tree changes", async () => {
    const { talk } = await start(Array(7).fill(shell("echo x >> b")));
    expect((await talk.send("Go.")).kind).toBe("finished");
  });

  test.each([
    [(at) => read(`missing${at}`), /in a row/],
    [(at) => write("src.txt", `${at}`), /60 turns/],
  ])("turns that all differ end too", async (step, why) => {
    const { talk } = await start(Array.from({ length: 99 }, (_, at) => step(at)));
    expect((await talk.send("Go.")).why).toMatch(why);
  });
});

describe("the window", () => {
  const files = Object.fromEntries(Array.from({ length: 12 }, (_, at) => [`f${at}`, `word ${at}\n`.repeat(900)]));

  test("old output is blanked in batches", async () => {
    const { talk, requests } = await start(Object.keys(files).map(read), { files, window: 8192 });
    expect((await talk.send("Go.")).kind).toBe("finished");
    const blanked = new Set(requests.map(({ text }) => text.split("old output removed").length));
    expect(blanked.size).toBeGreaterThan(1);
    expect(blanked.size).toBeLessThan(7);
    expect(Math.max(...requests.map(({ bytes }) => bytes))).toBeLessThan(8192 * 3);
  });

  test("an overflow shortens the history, until nothing is left to give", async () => {
    const overflow = refusal("Too long.", "context_length_exceeded");
    const { talk, requests } = await start([read("f0"), read("f1"), overflow, finish, ...Array(50).fill(overflow)], {
      files,
    });
    expect((await talk.send("Go.")).kind).toBe("finished");
    expect([requests[3].text.includes("word 0"), requests[3].text.includes("word 1")]).toEqual([false, true]);
    expect((await talk.send("More.")).why).toMatch(/window/);
  });

  test("the task and the user's messages survive every cut", async () => {
    const [task, message] = [`Task: ${"do this. ".repeat(200)}`, `Also: ${"and that. ".repeat(200)}`];
    const inbox = [];
    const overflows = Array(50).fill(refusal("Too long.", "context_length_exceeded"));
    const steps = [() => inbox.push(message) && read("f0"), read("f1"), read("f2"), ...overflows];
    const { talk, requests } = await start(steps, { files, pinned: [task], inbox: () => inbox.splice(0) });
    await talk.send(`${"code ".repeat(900)}${task}${"more ".repeat(900)}`);
    const sent = requests.at(-1).text;
    expect([task, message, "code ".repeat(200), "word 0"].map((part) => sent.includes(part))).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });
});

describe("text edits", () => {
  const offersTools = async (options) => {
    const { talk, requests } = await start([], options);
    await talk.send("Go.");
    return "tools" in requests[0].body;
  };

  test("a model asks for a file, and its edit ends the turn", async () => {
    const { talk, requests, text, told } = await start([say("READ a.js"), say(fence(FIXED))], {
      edits: "text",
      focus: [],
    });
    expect((await talk.send("Go.")).kind).toBe("finished");
    expect([text(), told(1), requests.map(({ body }) => body.tools)]).toEqual([
      FIXED,
      BUGGY.trim(),
      [undefined, undefined],
    ]);
  });

  test.each([
    ["a refusal", 1, [refusal("this model does not support tools"), say(fence(FIXED))]],
    ["a code block", 3, [say(fence(FIXED))]],
    ["malformed calls", 3, [...["a", "b", "c"].map((name) => call(name, {})), say(fence(FIXED))]],
  ])("after %s in %i conversations, text mode is remembered unless overridden", async (_, count, steps) => {
    for (let done = 0; done < count; done++) {
      const { talk, text, requests } = await start(steps);
      expect([await talk.send("Go.", { stopOnEdit: true }), text()]).toEqual([{ kind: "edited" }, FIXED]);
      expect(requests[0].body).toHaveProperty("tools");
    }
    expect([await offersTools(), await offersTools({ edits: "tools" })]).toEqual([false, true]);
  });

  test("a patch is run even after edits with tools, with or without JSON around it", async () => {
    const patch = (file) => `*** Begin Patch\n*** Add File: ${file}\n+{"name": "x", "arguments": {}}\n*** End Patch`;
    const { talk, text } = await start([
      fix,
      call("apply_patch", patch("b")),
      { ...finish, text: patch("c") },
      say(patch("d")),
    ]);
    await talk.send("Go.");
    await talk.send("More.");
    expect([text("b"), text("c"), text("d")]).toEqual(Array(3).fill('{"name": "x", "arguments": {}}\n'));
  });

  test("a model that has edited with tools keeps them", async () => {
    await (await start([fix])).talk.send("Go.");
    for (let done = 0; done < 3; done++) await (await start([say(fence(FIXED))])).talk.send("Go.");
    expect(await offersTools()).toBe(true);
  });

  test.each([
    ["a summary after an edit", [fix], {}, FIXED],
    ["a summary after a command", [read("a.js"), shell("sed -i.bak 's/+/*/' a.js")], {}, FIXED],
  ])("%s may quote the old code", async (_, steps, options, wanted) => {
    const { talk, text } = await start([...steps, say(`It was:\n\na.js\n${fence(BUGGY)}`)], options);
    expect([(await talk.send("Go.")).summary, text()]).toEqual([expect.stringMatching(/^It was/), wanted]);
  });

  test("a read-only role's code is its answer", async () => {
    const answer = `a.js\n${fence(FIXED)}`;
    const { talk, text } = await start([say(answer)], { access: "read" });
    expect([await talk.send("How?"), text()]).toEqual([{ kind: "finished", summary: answer }, BUGGY]);
  });
});

test("a warm-up sends the first request's start, and never throws", async () => {
  const { talk, options } = await start([]);
  const chat = vi.spyOn(options.model, "chat");
  await warmUp(options);
  await talk.send("Go.");
  const [[warm], [first]] = chat.mock.calls;
  expect([warm.maxTokens, warm.messages[0], warm.tools]).toEqual([1, first.messages[0], first.tools]);
  await expect(warmUp({ ...options, signal: AbortSignal.abort() })).resolves.toBeUndefined();
});

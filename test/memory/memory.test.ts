import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { createEntry, reconcile } from "../../src/memory/entry.ts";
import { addToInbox } from "../../src/memory/ledger.ts";
import { openTable } from "../../src/memory/table.ts";
import { refusal } from "../models/server.ts";
import { folder } from "../support/folders.ts";
import { embeddingServer, memoryAt } from "./support.ts";

const CENTS = "Prices are whole cents.";
const RETRY = "retryWithBackoff gives up in the end.";

describe("by words", () => {
  test("finds stems and the parts of names, both in the index and in what was added since", async () => {
    const memory = memoryAt(folder());
    await memory.note(RETRY, ...Array.from({ length: 30 }, (_, at) => `filler ${at}`));
    await memory.note("parse_HTTPHeader rounded the café's 价格表.");
    for (const query of ["retries", "backoff", "RetryWithBackoff", "retry_with_backoff"])
      expect(await memory.find(query), query).toEqual([RETRY]);
    for (const query of ["parsing", "http", "headers", "rounding", "cafe", "价格"])
      expect(await memory.find(query), query).toHaveLength(1);
    for (const query of ["zebra", "the", "", `"'(*)`]) expect(await memory.find(query), query).toEqual([]);
  });

  test("a repeat adds evidence and no row, and a copy adds neither", async () => {
    const memory = memoryAt(folder());
    const lesson = (text, run) => createEntry({ text, kind: "fix", run });
    await memory.add([await lesson(CENTS, "first")]);
    await memory.add([await lesson(` ${CENTS.toUpperCase()}\r\n`, "second")]);
    await memory.add(await memory.entries(), reconcile);
    expect(await memory.entries()).toMatchObject([{ text: CENTS, run: "first", count: 2, strength: 0.91 }]);
  });

  test("forgets all of the ids or none, and can go back", async () => {
    const memory = memoryAt(folder());
    const [{ id }] = await memory.note(CENTS, RETRY);
    await expect(memory.forget([id, "' OR ''='"])).rejects.toThrow(/no entry/);
    await memory.note("A third.");
    expect(await memory.find("cents")).toEqual([CENTS]);
    await memory.forget([id]);
    expect(await memory.find("cents")).toEqual([]);
    await memory.restore();
    expect(await memory.find("cents")).toEqual([CENTS]);
    await expect(memory.restore(99)).rejects.toThrow(/no version 99/);
  });

  test.each([
    ["is empty", " \n"],
    ["is over 2000", "x ".repeat(2000)],
    ["holds a", `Use ${"API_KEY"}=${"q8Zr2Lm9"}${"Xv4Tb7Nc1Kd5"} here`],
  ])("refuses a note that %s", (why, text) => expect(createEntry({ text })).rejects.toThrow(why));
});

describe("by meaning", () => {
  test("another model is refused by name until a reindex, and restore brings the old space back", async () => {
    const [dir, server] = [folder(), await embeddingServer()];
    const [a, b] = ["embed-a", "embed-b"].map((model) => memoryAt(dir, { embedder: server.embedder(model) }));
    await a.note(CENTS, RETRY);
    expect(await memoryAt(dir).find("money")).toEqual([]);
    expect(await a.find("money")).toEqual([CENTS]);
    await expect(b.find("money")).rejects.toThrow(/embed-a.*embed-b/);
    await expect(b.note("More.")).rejects.toThrow(/embed-a.*embed-b/);
    await b.reindex();
    expect(await b.find("money")).toEqual([CENTS]);
    await b.restore();
    expect(await a.find("money")).toEqual([CENTS]);
    await a.forget((await a.entries()).map(({ id }) => id));
    await b.note(CENTS);
    expect(await b.find("money")).toEqual([CENTS]);
  });

  test("other weights under the same name are noticed, and a lenient reader falls back on words", async () => {
    const [dir, server] = [folder(), await embeddingServer()];
    const embedder = server.embedder("embed");
    await memoryAt(dir, { embedder }).note(CENTS);
    server.weights = "retrained";
    await expect(memoryAt(dir, { embedder }).find("cents")).rejects.toThrow(/other weights/);
    const lenient = memoryAt(dir, { embedder, lenient: true });
    expect(await lenient.search("cents", 8)).toMatchObject([{ text: CENTS, closeness: 0 }]);
    expect(lenient.warnings).toEqual([expect.stringContaining("without vectors")]);
  });

  test("an entry that was added with no embedder is found by words, and a repeat keeps its vector", async () => {
    const [dir, server] = [folder(), await embeddingServer()];
    const memory = memoryAt(dir, { embedder: server.embedder("embed") });
    await memory.note("Zero.", CENTS);
    await memoryAt(dir).note(CENTS, RETRY);
    expect(await memory.find("money")).toEqual([CENTS]);
    expect(await memory.find("backoff")).toEqual([RETRY]);
    expect(memory.warnings[0]).toMatch(/find 1 of.*reindex/);
    await memoryAt(dir).note(RETRY);
    expect(memory.history().at(-1)).toMatchObject({ entries: 3, vectors: 2 });
  });

  test("a reindex that fails changes nothing, and one that succeeds keeps what was added meanwhile", async () => {
    const [dir, server] = [folder(), await embeddingServer()];
    const memory = memoryAt(dir, { embedder: server.embedder("embed") });
    await memoryAt(dir).note(RETRY);
    server.before = () => refusal(400, "no");
    await expect(memory.reindex()).rejects.toThrow(/refused/);
    expect(memory.history()).toHaveLength(1);
    server.before = async () => {
      server.before = undefined;
      await memoryAt(dir).note(CENTS);
    };
    expect(await memory.reindex()).toMatchObject({ entries: 2, vectors: 2 });
    expect(await memory.find("money")).toEqual([CENTS]);
  });
});

describe("on disk", () => {
  test("what a run left is taken in once, even if a crash leaves its file behind", async () => {
    const dir = folder();
    addToInbox(dir, [await createEntry({ text: CENTS })]);
    fs.cpSync(path.join(dir, "inbox"), path.join(dir, "copy"), { recursive: true });
    await Promise.all([memoryAt(dir).absorb(), memoryAt(dir).absorb()]);
    fs.cpSync(path.join(dir, "copy"), path.join(dir, "inbox"), { recursive: true });
    await memoryAt(dir).absorb();
    expect(await memoryAt(dir).entries()).toMatchObject([{ count: 1 }]);
  });

  test.each([["{"], [undefined]])("a ledger that is lost (%s) loses no entry", async (bytes) => {
    const dir = folder();
    await memoryAt(dir).note(CENTS);
    if (bytes) fs.writeFileSync(path.join(dir, "ledger.json"), bytes);
    else fs.rmSync(path.join(dir, "ledger.json"));
    await expect(memoryAt(dir).note(RETRY)).rejects.toThrow(/damaged/);
    await memoryAt(dir).reindex();
    expect(await memoryAt(dir).find("cents")).toEqual([CENTS]);
  });

  test("compacts itself, and keeps each version that it lists", async () => {
    const dir = folder();
    const memory = memoryAt(dir);
    // Past the size at which every change compacts.
    await memory.note(...Array.from({ length: 30 }, (_, at) => `filler ${at}`));
    for (let serial = 1; serial < 64; serial++) {
      await memory.note(`note n${serial}`);
      // Versions within a second of the oldest that is kept are spared.
      if (serial === 10) await sleep(1100);
    }
    const [oldest] = memory.history();
    expect(oldest).toMatchObject({ version: 15, entries: 44 });

    const table = await openTable(dir);
    expect((await table.stats()).fragmentStats.numFragments).toBeLessThan(5);
    expect((await table.listVersions())[0].version).toBeGreaterThan(10);
    expect(await memory.find("n40")).toEqual(["note n40"]);
    await memory.restore(15);
    expect(await memory.texts()).toHaveLength(44);
    expect(await memory.find("n3")).toEqual(["note n3"]);
  });

  test("any order of repeats, forgetting and restoring leaves each entry findable once", async () => {
    const server = await embeddingServer();
    const step = fc.tuple(fc.constantFrom("add", "add", "bare", "forget", "restore"), fc.nat(3));
    const property = fc.asyncProperty(fc.array(step, { minLength: 18, maxLength: 18 }), async (steps) => {
      const dir = folder();
      const memory = memoryAt(dir, { embedder: server.embedder("embed") });
      const states = [];
      for (const [action, serial] of steps) {
        const text = `rule n${serial}`;
        const known = states.at(-1) ?? [];
        if (action === "restore" && states.length > 1) {
          await memory.restore();
          states.push(states.at(-2));
        } else if (action === "forget" && known.includes(text)) {
          await memory.forget([(await createEntry({ text })).id]);
          states.push(known.filter((other) => other !== text));
        } else {
          await (action === "bare" ? memoryAt(dir) : memory).note(text);
          states.push([...new Set([...known, text])].sort());
        }
        expect((await memory.find("rule")).sort()).toEqual(states.at(-1));
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 2, endOnFailure: true });
  });

  test("writers that are killed at any moment lose and double nothing", async () => {
    const dir = folder();
    const outfile = path.resolve(`.bench/memory-writer-${process.pid}.mjs`);
    onTestFinished(() => fs.rmSync(outfile));
    const options = { bundle: true, packages: "external", format: "esm", platform: "node" };
    await build({ entryPoints: ["test/memory/writer.ts"], outfile, ...options });
    const stored = [];
    const writers = ["a", "b", "c"].map(async (name, at) => {
      const child = spawn(process.execPath, [outfile, dir, name], { stdio: ["ignore", "pipe", "inherit"] });
      const closed = once(child, "close");
      for await (const line of createInterface(child.stdout)) {
        stored.push(line);
        if (line.endsWith("1")) setTimeout(() => child.kill("SIGKILL"), 3 + at * 10);
      }
      expect(await closed).toEqual([null, "SIGKILL"]);
    });
    await Promise.all(writers);
    await memoryAt(dir).note("note after");
    const [entries, texts] = [await memoryAt(dir).entries(), await memoryAt(dir).texts()];
    expect(texts).toEqual(expect.arrayContaining(stored));
    expect(new Set(texts).size).toBe(texts.length);
    expect(entries.find(({ text }) => text === "shared note").count).toBe(texts.length - 2);
  });
});

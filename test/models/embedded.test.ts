import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { sha256 } from "../../src/core/digest.ts";
import { discoverLanes } from "../../src/models/discover.ts";
import { quantise } from "../../src/models/embedded/gguf.ts";
import { defaultSource, engineEntry, locateWeights } from "../../src/models/embedded/prepare.ts";
import { freeCores, onFreeCores } from "../../src/models/embedded/threads.ts";
import { withLock } from "../../src/os/lock.ts";
import { folder, never, writeFiles } from "../support/folders.ts";
import { json, server } from "./server.ts";

afterEach(() => void vi.unstubAllEnvs().restoreAllMocks());

/** A hub with one repository listed on two pages, and a cache in which the engine is installed already. */
async function hub(files, { repository = "acme/tiny", served = files } = {}) {
  const listed = Object.entries(files).map(([file, bytes]) => ({
    type: "file",
    path: file,
    size: bytes.length,
    lfs: { oid: sha256(bytes) },
  }));
  const routes = Object.entries(served).map(([file, bytes]) => [
    `/${repository}/resolve/main/${file}`,
    typeof bytes === "function" ? bytes : (response) => response.end(bytes),
  ]);
  const on = await server([], {
    [`/api/models/${repository}/tree/main?recursive=true`]: json(listed.slice(1), 200, {
      link: '<main?page=2>; rel="next"',
    }),
    [`/api/models/${repository}/tree/main?page=2`]: json(listed.slice(0, 1)),
    ...Object.fromEntries(routes),
  });
  vi.stubEnv("HF_ENDPOINT", on.root);
  vi.stubEnv("HF_TOKEN", "");
  vi.stubEnv("XDG_CACHE_HOME", folder());
  writeFiles("/", { [engineEntry()]: "" });
  return on;
}

const settle = (model, agreed = true) =>
  discoverLanes({ author: { model } }, { emit() {}, signal: never, confirm: async () => agreed, servers: [] });
const cached = (source) => fs.readFileSync(locateWeights(source).file);

test("with no server, the default model is offered, and a no downloads nothing", async () => {
  const on = await hub({ "m-Q4_K_M.gguf": "four" }, { repository: defaultSource() });
  await expect(settle(undefined, false)).rejects.toMatchObject({ fix: expect.stringContaining("--yes") });
  expect(on.requests).toHaveLength(2);
  expect((await settle(undefined)).author.model).toBe("embedded");
});

test("a machine with more memory gets a larger model", () => {
  expect([4, 8, 16, 64].map((gib) => /[\d.]+B/.exec(defaultSource(gib * 2 ** 30))[0])).toEqual([
    "1.5B",
    "4B",
    "7B",
    "30B",
  ]);
});

test("a quantisation is downloaded once, with all its parts", async () => {
  const on = await hub({
    "m-Q4_K_M.gguf": "four",
    "Q8_0/m-Q8_0-00001-of-00002.gguf": "a",
    "Q8_0/m-Q8_0-00002-of-00002.gguf": "b",
  });
  await Promise.all(["acme/tiny", "acme/tiny", "acme/tiny:q8_0"].map((source) => settle(`embedded:${source}`)));
  await settle("embedded:acme/tiny", false);
  expect([cached("acme/tiny"), cached("acme/tiny:q8_0")].map(String)).toEqual(["four", "a"]);
  expect(on.requests.filter((request) => request.path.includes("/resolve/"))).toHaveLength(3);
});

test("a damaged download is deleted", async () => {
  await hub({ "m.gguf": "good" }, { served: { "m.gguf": "evil" } });
  await expect(settle("embedded:acme/tiny")).rejects.toThrow("damaged");
  expect(fs.readdirSync(path.join(locateWeights("acme/tiny").file, "../.."), { recursive: true })).toEqual([
    "default.draft",
  ]);
});

test("a download goes on where it stopped, within a run and in the next, and the token stays on the hub", async () => {
  const whole = "0123456789abcdef";
  const troubles = { 4: [json({}, 503)], 10: [json({}, 403)] };
  const twoBytes = (response, { headers }) => {
    const from = Number(/\d+/.exec(headers.range ?? "0")[0]);
    if (troubles[from]?.length) return troubles[from].pop()(response);
    response
      .writeHead(from ? 206 : 200)
      .write(whole.slice(from, from + 2), () => setTimeout(() => response.destroy(), 20));
  };
  const cdn = await server([], { "*": twoBytes });
  const on = await hub({ "m.gguf": whole }, { served: { "m.gguf": json({}, 302, { location: cdn.url }) } });
  vi.stubEnv("HF_TOKEN", "hf_secret");
  await expect(settle("embedded:acme/tiny")).rejects.toThrow("403");
  await settle("embedded:acme/tiny");
  expect(String(cached("acme/tiny"))).toBe(whole);
  expect(cdn.requests.filter(({ headers }) => !headers.range || headers.authorization)).toHaveLength(1);
  expect(on.requests[0].headers.authorization).toBe("Bearer hf_secret");
});

test("a hub that ignores ranges sends the whole file again", async () => {
  const steps = [(response) => response.end("go"), (response) => response.end("good")];
  await hub({ "m.gguf": "good" }, { served: { "m.gguf": (response) => steps.shift()(response) } });
  await settle("embedded:acme/tiny");
  expect(String(cached("acme/tiny"))).toBe("good");
});

test.skipIf(`${process.platform}-${process.arch}` !== "linux-x64").each([true, false])(
  "with a GPU, its builds are installed only if the user agrees (%s)",
  async (agrees) => {
    const bin = folder({ npm: "#!/bin/sh\n", "m.gguf": "" });
    fs.chmodSync(`${bin}/npm`, 0o755);
    vi.stubEnv("PATH", bin);
    vi.stubEnv("XDG_CACHE_HOME", folder());
    const exists = fs.existsSync;
    vi.spyOn(fs, "existsSync").mockImplementation((file) => file === "/dev/nvidiactl" || exists(file));
    const confirm = async (question) => agrees || !question.includes("GPU");
    await discoverLanes({ author: { model: `embedded:${bin}/m.gguf` } }, { emit() {}, signal: never, confirm });
    const manifest = fs.readFileSync(path.join(engineEntry(), "../../../../package.json"), "utf8");
    expect(manifest.includes("linux-x64-cuda")).toBe(agrees);
  },
);

test.each([
  ["embedded:acme/tiny:Q2_K", "has no Q2_K"],
  ["embedded:acme/none", "status 404"],
  ["embedded:./none.gguf", "no model file"],
])("%s is explained", async (model, words) => {
  await hub({ "m-Q4_K_M.gguf": "four" });
  await expect(settle(model)).rejects.toThrow(words);
});

/** One head of four rows, whose values are 1, 2, 4 and 8. */
function safetensorsRepository(model_type) {
  const tensor = { dtype: "BF16", shape: [4], data_offsets: [0, 8] };
  const header = Buffer.from(JSON.stringify({ "model.layers.0.self_attn.q_proj.bias": tensor }));
  const [length, values] = [BigUint64Array.of(BigInt(header.length)), Uint16Array.of(0x3f80, 0x4000, 0x4080, 0x4100)];
  const pre_tokenizer = { pretokenizers: [{ type: "Digits", individual_digits: true }, { type: "ByteLevel" }] };
  return {
    "config.json": JSON.stringify({ model_type, vocab_size: 1, head_dim: 4 }),
    "tokenizer.json": JSON.stringify({ pre_tokenizer, model: { type: "BPE", vocab: { a: 0 }, merges: [] } }),
    "model.safetensors": Buffer.concat([Buffer.from(length.buffer), header, Buffer.from(values.buffer)]),
  };
}

test.each([
  ["llama", [1, 4, 2, 8]],
  ["granite", [1, 4, 2, 8]],
  ["smollm3", [1, 4, 2, 8]],
  ["qwen2", [1, 2, 4, 8]],
])("safetensors of %s become a GGUF with rows in llama.cpp's order", async (architecture, rows) => {
  await hub(safetensorsRepository(architecture));
  await settle("embedded:acme/tiny");
  const gguf = cached("acme/tiny");
  expect(gguf.toString("latin1")).toMatch(/^GGUF.*blk\.0\.attn_q\.bias/s);
  expect([0, 4, 8, 12].map((at) => gguf.readFloatLE(gguf.length - 32 + at))).toEqual(rows);
});

test("another architecture is refused before its weights are downloaded", async () => {
  const on = await hub(safetensorsRepository("mamba"));
  await expect(settle("embedded:acme/tiny")).rejects.toThrow("architecture");
  expect(on.requests.map((request) => request.path).join()).not.toContain("safetensors");
});

test("quantising loses little more than half a step", () => {
  const block = fc.float32Array({ minLength: 32, maxLength: 32, min: -64, max: 64, noNaN: true });
  const property = fc.property(block, (values) => {
    const bytes = Buffer.from(quantise(values));
    const [exponent, fraction] = [bytes.readUInt16LE() >> 10, (bytes.readUInt16LE() % 1024) / 1024];
    const scale = exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14;
    return values.every((value, at) => Math.abs(bytes.readInt8(2 + at) * scale - value) <= scale * 0.57 + 1e-5);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ["an idle machine", 100, 0, 6],
  ["its own work", 6000, 6000, 6],
  ["three busy programs", 7000, 4000, 5],
  ["a full machine", 8000, 100, 1],
])("of eight cores, %s leaves the engine its share", (_, busy, own, threads) => {
  const at = (at, busy, own) => ({ at, cores: 8, busy, own });
  expect(freeCores(at(0, 0, 0), at(1000, busy, own), 6)).toBe(threads);
});

test("the engine has no more threads than cores while it works, and all of them back afterwards", async () => {
  const engine = { maxThreads: 9999 };
  expect(await onFreeCores(engine, async () => engine.maxThreads)).toBeLessThan(9999);
  expect(engine.maxThreads).toBe(9999);
});

test("a wait for another's download can be given up", async () => {
  const [lock, stop] = [folder(), new AbortController()];
  await withLock(lock, async () => {
    const waiting = withLock(lock, async () => "got it", stop.signal);
    stop.abort(new Error("stop"));
    await expect(waiting).rejects.toThrow("stop");
  });
});

import { expect, test } from "vitest";
import { createEmbedder, sameSpace } from "../../src/models/embed.ts";
import { embeddingServer, vectorOf } from "../memory/support.ts";
import { never } from "../support/folders.ts";
import { json, lane, ollama, refusal, server } from "./server.ts";

const peak = (vector) => [...vector].indexOf(Math.max(...vector));

test("many texts come back in their order, at unit length, after a retry", async () => {
  const on = await embeddingServer();
  let asked = 0;
  on.before = () => (asked++ === 1 ? refusal(503, "busy") : undefined);
  const texts = Array.from({ length: 70 }, (_, at) => `w${at} w${at}`);
  const { vectors } = await on.embedder("e")(texts, never);
  expect(vectors.map(peak)).toEqual(texts.map((text) => peak(vectorOf(text, "e"))));
  expect(Math.hypot(...vectors[0])).toBeCloseTo(1);
});

test("Ollama is asked through its own API, told not to cut, and known by its digest", async () => {
  const embed = (response, { body }) => json({ embeddings: body.input.map((text) => vectorOf(text)) })(response);
  const on = await server(undefined, { ...ollama(), "/api/embed": embed });
  const { space } = await createEmbedder(lane(on), { emit() {} })(["a"], never);
  expect(on.requests.at(-1).body).toMatchObject({ model: "m", truncate: false });
  expect(space).toMatchObject({ provider: "Ollama", model: "m", digest: "manifest", size: 256 });
  expect(sameSpace(space, { ...space, digest: "other" })).toBe(false);
});

test("a text that is too long is known by its start, and the others whole", async () => {
  const on = await embeddingServer();
  on.before = ({ input }) =>
    input.some((text) => text.length > 200) ? refusal(400, "exceeds the context length") : undefined;
  const { vectors } = await on.embedder("e")([`${"start ".repeat(50)}${"end ".repeat(200)}`, "short"], never);
  expect(vectors.map(peak)).toEqual(["start", "short"].map((text) => peak(vectorOf(text, "e"))));
});

test.each([
  ["missing", [[1], [1]]],
  ["short", [[1, 1], [1, 1], [1]]],
  ["zero", [[1], [1], [0]]],
  ["not numbers", [[1], [1], [null]]],
])("a vector that is %s is refused", async (_, vectors) => {
  const on = await embeddingServer();
  on.before = () => json({ data: vectors.map((embedding, index) => ({ index, embedding })) });
  await expect(on.embedder("e")(["a"], never)).rejects.toThrow(/did not give a vector/);
});

test("a model that is swapped between batches is refused", async () => {
  const on = await embeddingServer();
  on.before = () => void Object.assign(on, { weights: "other" });
  await expect(on.embedder("e")(new Array(70).fill("a"), never)).rejects.toThrow(/changed/);
});

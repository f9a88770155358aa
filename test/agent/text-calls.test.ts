import fc from "fast-check";
import { expect, test } from "vitest";
import { parseTextCalls } from "../../src/agent/text-calls.ts";
import { parseBlocks } from "../../src/edits/blocks.ts";

const json = JSON.stringify;
const hermes = (input) => json({ name: "read", arguments: input });
const each = (input, write) =>
  Object.entries(input)
    .map(([key, value]) => write(key, value))
    .join("");
const parameters = (input) => each(input, (key, value) => `<parameter=${key}>\n${value}\n</parameter>\n`);
const invoke = (prefix) => (input) =>
  `<${prefix}function_calls>\n<${prefix}invoke name="read">\n${each(input, (key, value) => `<${prefix}parameter name="${key}" string="true">${value}</${prefix}parameter>\n`)}</${prefix}invoke>\n</${prefix}function_calls>`;

const FORMATS = {
  bare: hermes,
  fenced: (input) => `\`\`\`json\n${hermes(input)}\n\`\`\``,
  tags: (input) => `<tool_call>\n${hermes(input)}\n</tool_call>`,
  list: (input) => `<tool_call>[${hermes(input)}]</tool_call>`,
  openai: (input) => json({ type: "function", function: { name: "read", arguments: json(input) } }),
  qwen: (input) => `<tool_call>\n<function=read>\n${parameters(input)}</function>\n</tool_call>`,
  "qwen, unclosed": (input) => `<function=read>\n${parameters(input)}`,
  "qwen, values unclosed": (input) =>
    `<function=read>\n${each(input, (key, value) => `<parameter=${key}>\n${value}\n`)}</function>`,
  llama: (input) => `<|python_tag|>${json({ name: "read", parameters: input })}`,
  "llama function": (input) => `<function=read>${json(input)}</function>`,
  mistral: (input) => `[TOOL_CALLS]read[ARGS]${json(input)}`,
  deepseek: (input) => `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>${json(input)}<｜tool▁call▁end｜>`,
  invoke: invoke(""),
  dsml: invoke("｜DSML｜"),
  "dsml, doubled bars": invoke("｜｜DSML｜｜"),
  "dsml, ASCII bars": invoke("||DSML||"),
  "gpt-oss": (input) => `commentary to=functions.read json${json(input)}`,
  "gpt-oss tokens": (input) =>
    `<|start|>assistant<|channel|>commentary to=functions.read <|constrain|>json<|message|>${json(input)}<|call|>`,
  gemma: (input) =>
    `<|tool_call>call:read{${each(input, (key, value) => `${key}:<|"|>${value}<|"|>,`).slice(0, -1)}}<tool_call|>`,
  glm: (input) =>
    `<tool_call>read${each(input, (key, value) => `<arg_key>${key}</arg_key><arg_value>${value}</arg_value>`)}</tool_call>`,
  "lm studio": (input) => `[TOOL_REQUEST]${hermes(input)}[END_TOOL_REQUEST]`,
};
const value = fc
  .array(fc.constantFrom("a", " ", "{", "}", '"', "'", "\\", "x\ny", "```", "<b>", "é"))
  .map((parts) => parts.join(""));
const input = fc.record({ path: value, other: value }, { noNullPrototype: true });

test.each(Object.entries(FORMATS))("%s calls carry any text, several in a row", (_, write) => {
  fc.assert(
    fc.property(fc.array(input, { minLength: 1, maxLength: 3 }), (inputs) => {
      const { calls, broken } = parseTextCalls(`I will look.\n${inputs.map(write).join("\n")}`);
      expect([calls, broken]).toEqual([inputs.map((one) => ({ name: "read", arguments: one })), false]);
    }),
    { seed: 7, numRuns: 40 },
  );
});

test.each(Object.entries(FORMATS))("a %s call cut inside a value is broken", (_, write) => {
  const text = write({ path: "a", other: "first CUT second" });
  expect(parseTextCalls(text.slice(0, text.indexOf("CUT")))).toMatchObject({ calls: [], broken: true });
});

test.each([
  `To read a file you would send:\n${FORMATS.fenced({ path: "a" })}`,
  `Calls have a name. For example:\n${FORMATS.tags({ path: "a" })}\nThat is all.`,
  `The parser handles \`${FORMATS.mistral({ path: "a" })}\` now.`,
  `${FORMATS.fenced({ path: "a" })}\n${"This is how the format goes, and why. ".repeat(5)}`,
  `fixture.js\n\`\`\`js\nconst call =\n${hermes({ path: "a" })};\n\`\`\``,
  "The `<tool_call>` tag is now handled.",
  '{"name": "shop", "type": "module"}',
])("%j holds no call", (text) => {
  expect(parseTextCalls(text)).toEqual({ calls: [], prose: text, broken: false });
});

const PIECES = [
  "<tool_call>",
  "<function=a>",
  "<parameter=b>",
  '{"name":',
  '{"name":"a"}',
  "[TOOL_CALLS]a",
  "call:a{",
  '<|"|>',
  "```\n",
  "```js\n",
  "<<<<<<< SEARCH\n",
  "=======\n",
  "--- a\n+++ b\n",
  "@@\n",
  "*** Begin Patch\n",
  "to=functions.a",
  " ",
  "\n",
  "{",
  "}",
  "a.",
  "/",
];

test("no mix of markers makes a parser throw", () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...PIECES), { size: "medium" }), (pieces) => {
      const text = pieces.join("");
      expect(parseTextCalls(text).calls.length + parseBlocks(text).length).toBeLessThanOrEqual(pieces.length);
    }),
    { seed: 7, numRuns: 1000 },
  );
});

// Quadratic work at this size would outlast the test's time limit many times over.
test.each(PIECES)("half a megabyte of %j is read", (piece) => {
  const text = piece.repeat(500_000 / piece.length);
  expect(parseTextCalls(text).calls.filter(({ name }) => name !== "a")).toEqual([]);
  expect(parseBlocks(text).filter(({ kind }) => kind === "replace")).toEqual([]);
});

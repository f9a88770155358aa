import { expect, test } from "vitest";
import { identify, independence, modelFamily } from "../../src/models/identity.ts";

const between = (a, b) => independence([identify(a)], [identify(b)]);

test.each([
  ["self", "qwen2.5-coder:7b", "Qwen/Qwen2.5-Coder-7B-Instruct"],
  ["self", "qwen2.5-coder", "qwen2.5-coder:7b-instruct-q4_K_M"],
  ["self", "qwen3:8b", "hf.co/bartowski/Qwen_Qwen3-8B-GGUF:IQ4_XS"],
  ["self", "qwen3-8b", "C:\\models\\Qwen3-8B.Q8_0.gguf"],
  ["self", "qwen3-8b", "/hub/models--Qwen--Qwen3-8B/snapshots/0123456789012345678901234567890123456789"],
  ["self", "qwen3-coder:30b", "qwen/qwen3-coder-30b-a3b-instruct:free"],
  ["self", "llama3.1:8b", "mlx-community/Meta-Llama-3.1-8B-Instruct-4bit"],
  ["self", "gpt-4o", "openai/gpt-4o-2024-08-06"],
  ["self", "claude-sonnet-4", "us.anthropic.claude-sonnet-4-20250514-v1:0"],
  ["self", "devstral", "mistralai_Devstral-GGUF"],
  ["self", "devstral:24b", "mistralai/Devstral-Small-2505"],
  ["self", "house-model", "House_Model:latest"],
  ["related", "qwen3-8b", "qwen3-32b"],
  ["related", "qwen2.5-coder:7b", "qwen2.5:7b"],
  ["related", "devstral", "codestral"],
  ["related", "gpt-4o", "gpt-4o-mini"],
  ["related", "qwen3-8b", "DeepSeek-R1-Distill-Qwen-32B"],
  ["related", "deepseek-v3", "DeepSeek-R1-Distill-Qwen-32B"],
  ["independent", "qwen2.5-coder", "devstral"],
  ["independent", "ollama/gemma3", "/opt/llama.cpp/phi-4.gguf"],
  ["independent", "alpha", "beta"],
])("%s: %s and %s", (expected, a, b) => {
  expect([between(a, b), between(b, a)]).toEqual([expected, expected]);
});

test("a digest and a configured family outrank names", () => {
  expect(independence([{ ...identify("alpha"), digest: "d" }], [{ ...identify("beta"), digest: "d" }])).toBe("self");
  expect(independence([identify("qwen3")], [{ name: "beta", family: "Qwen2" }])).toBe("related");
});

test("the closest pair decides", () => {
  expect(independence([identify("qwen3"), identify("devstral")], [identify("gemma3"), identify("devstral")])).toBe(
    "self",
  );
});

test("families", () => {
  expect(["Devstral-Small", "codellama:7b", "ollama/acme-2"].map(modelFamily)).toEqual(["mistral", "llama", "acme"]);
});

import type { ServedModel } from "./survey.ts";

/** What a name suggests, as a multiple of the model's size: one trained on code does as well as a larger one. */
const SIGNS: [RegExp, number][] = [
  [/coder|devstral|codestral|gpt-oss/, 3],
  [/qwen-?3|devstral|gpt-oss|glm-?[4-9]/, 1.5],
  [/llava|vision|\bvl\b|ocr|math/, 0.3],
  // These complete text, and follow no instructions.
  [/\bbase\b|starcoder/, 0.05],
];
const USUAL_BILLIONS = 7;
/** At four to five bits a weight. */
const BYTES_PER_BILLION = 0.6e9;

/** A rough rank of how well a served model will write code on a machine with `memory` bytes. */
export function merit({ id, weights = "", bytes, loaded, tools }: ServedModel, memory: number): number {
  const name = `${id} ${weights}`.toLowerCase();
  const [, size, unit] = /(?<![a-z\d.])(\d{1,4}(?:\.\d)?)([bm])(?![a-z])/.exec(name) ?? [];
  const named = unit && Number(size) / (unit === "m" ? 1000 : 1);
  const billions = named || (bytes ? bytes / BYTES_PER_BILLION : USUAL_BILLIONS);
  const fits = loaded || (bytes ?? 0) < memory * 0.8;
  const signs = SIGNS.reduce((product, [sign, factor]) => (sign.test(name) ? product * factor : product), 1);
  return billions * signs * (fits ? 1 : 0.001) * (loaded ? 1.5 : 1) * (tools === false ? 0.7 : 1);
}

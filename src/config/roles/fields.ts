// What one role file may say.
import * as z from "zod";
import { PawlError } from "../../core/errors.ts";
import { budgetsSchema } from "../schema.ts";
import { readDocument } from "./document.ts";

const text = z.string().trim().min(1);
const lowered = (value: unknown): unknown => (typeof value === "string" ? value.trim().toLowerCase() : value);
/** A list, or one line with commas. */
const names = z.preprocess((value) => (typeof value === "string" ? value.split(",") : value), z.array(text));
const listOf = <Item>(item: z.ZodType<Item>): z.ZodType<Item[]> =>
  z.preprocess((value) => [value].flat(), z.array(item));

const scriptSchema = z.preprocess(
  (script) => (typeof script === "string" ? { run: script } : script),
  z.strictObject({ run: text, required: z.boolean().default(true) }),
);

const fieldsSchema = z
  .strictObject({
    description: text,
    lane: z.preprocess(lowered, text),
    access: z.preprocess(lowered, z.enum(["read", "exec", "write"])),
    /** It passes judgement on the repository's work, so the repository has no say in it. */
    judge: z.boolean(),
    /** Folders or globs, where the word "tests" stands for every test file. */
    writes: listOf(text),
    tools: names,
    rules: names,
    required_rules: names,
    skills: names,
    scripts: listOf(scriptSchema),
    vars: z.record(z.string(), z.union([z.string(), z.number(), z.boolean().transform(String)])),
    /** A JSON Schema. */
    output: z.looseObject({ type: z.literal("object") }),
    budgets: z.partialRecord(budgetsSchema.keyof(), z.number().positive()),
  })
  .partial();

export type Fields = z.output<typeof fieldsSchema> & { prompt?: string };

export function readFields(file: string): Fields {
  const { body, frontMatter } = readDocument(file);
  const { data, error } = fieldsSchema.safeParse(tidied(frontMatter()));
  if (data) return body ? { ...data, prompt: body } : data;
  const problems = error.issues.map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
  throw new PawlError(`In ${file}: ${problems.join("; ")}.`, "docs/roles.md lists every field.");
}

/** Keys in any case, and none that was left blank. */
function tidied(matter: unknown): unknown {
  if (typeof matter !== "object" || matter === null || Array.isArray(matter)) return matter;
  const given = Object.entries(matter).filter(([, value]) => value !== null);
  return Object.fromEntries(given.map(([key, value]) => [key.toLowerCase().replaceAll("-", "_"), value]));
}

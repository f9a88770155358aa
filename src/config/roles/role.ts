// Loads a role and builds its instructions. Its files are merged field by field, and a repository's may set only some.

import path from "node:path";
import * as z from "zod";
import { explain, PawlError } from "../../core/errors.ts";
import { fill, type Values } from "../../core/prompts.ts";
import { listed, paragraphs } from "../../core/text.ts";
import { readDocument } from "../files.ts";
import { budgetsSchema } from "../schema.ts";
import { canonical, type DefinitionFile, filesNamed, findDefinitions, type Kind } from "./search-paths.ts";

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
    /** It judges the repository's work, so the repository's files for it are ignored. */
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

type Fields = z.output<typeof fieldsSchema> & { prompt?: string };

function readFields(file: string): Fields {
  const { body, frontMatter } = readDocument(file);
  const { data, error } = fieldsSchema.safeParse(normaliseKeys(frontMatter()));
  if (data) return body ? { ...data, prompt: body } : data;
  const problems = error.issues.map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
  throw new PawlError(`In ${file}: ${problems.join("; ")}.`, "docs/roles.md lists every field.");
}

/** Keys in any case, and none that was left blank. */
function normaliseKeys(matter: unknown): unknown {
  if (typeof matter !== "object" || matter === null || Array.isArray(matter)) return matter;
  const given = Object.entries(matter).filter(([, value]) => value !== null);
  return Object.fromEntries(given.map(([key, value]) => [key.toLowerCase().replaceAll("-", "_"), value]));
}

export interface Role extends Fields {
  name: string;
  prompt: string;
  lane: string;
  access: NonNullable<Fields["access"]>;
  /** The file that gave each field that is not a default. */
  sources: Partial<Record<keyof Fields, string>>;
  /** What the repository tried to set and may not. */
  warnings: string[];
}

/** Given the role as the trusted layers have it, if they do: why a repository may not set this field. */
type Restriction = (fields: Fields, known: Role | undefined) => string | false | undefined;

const ACCESS_LEVELS = ["read", "exec", "write"];

export const isExtensionTool = (tool: string): boolean => tool.includes(".");

const RESTRICTIONS: Partial<Record<keyof Fields, Restriction>> = {
  lane: ({ lane }, known) => lane !== (known?.lane ?? "author") && "a repository may not choose a lane",
  judge: () => "a repository's role cannot judge",
  required_rules: (_, known) => known?.required_rules && "a repository may add `rules`, and drop no required one",
  access: ({ access = "read" }, known) =>
    known && ACCESS_LEVELS.indexOf(access) > ACCESS_LEVELS.indexOf(known.access) && "a repository may not raise access",
  scripts: (_, known) => known?.access === "read" && "a repository may not make a reading role run commands",
  writes: (_, known) => known?.writes && "a repository may not change what a role writes",
  tools: ({ tools }, known) =>
    known?.tools
      ? "a repository may not change the tools that you gave a role"
      : tools?.some(isExtensionTool) && "only your own roles may name an extension's tools",
  budgets: ({ budgets = {} }, known) =>
    Object.entries(known?.budgets ?? {}).some(([key, max]) => (budgets[key as keyof typeof budgets] ?? 0) > max) &&
    "a repository may only tighten a budget",
};

/** One calibration must hold for every review, so only the text of the reviewer can be changed. */
const REVIEWER_FIELDS = ["description", "prompt", "rules", "required_rules", "skills", "vars"];

export function roleNames(root: string | undefined): string[] {
  return [...new Set(findDefinitions("role", root).map(({ name }) => name))].sort();
}

/** With `judge`, the role counts as a judge, whatever its files say. */
export function loadRole(given: string, root: string | undefined, { judge = false } = {}): Role {
  const name = canonical(given);
  const files = findDefinitions("role", root).filter((file) => file.name === name);
  if (files.length === 0)
    throw new PawlError(`There is no role named "${given}".`, `There are: ${listed(roleNames(root), 30)}.`);
  const role: Role = { name, prompt: "", lane: "author", access: "read", sources: {}, warnings: [] };
  const [trusted, others] = [files.filter((file) => file.trusted), files.filter((file) => !file.trusted)];

  for (const [at, { file }] of onePerFolder(name, trusted).entries()) {
    const fields = readFields(file);
    if (name === "reviewer" && at > 0) requirePromptOnly(fields, role, file);
    mergeFields(role, fields, file);
  }
  role.judge ||= judge;
  const known = trusted.length > 0 ? { ...role } : undefined;
  if (role.judge && !known)
    throw new PawlError(`The role ${name} is the repository's, so it cannot judge it.`, "Copy it to your own roles.");
  if (role.judge) role.warnings = others.map(({ file }) => `Ignored ${file}: this role judges the repository.`);
  else for (const { file } of onePerFolder(name, others)) mergeFields(role, readAllowedFields(role, known, file), file);

  if (!role.prompt) throw new PawlError(`${files.at(-1)?.file} has no prompt.`, "Write one below the front matter.");
  return role;
}

function mergeFields(role: Role, fields: Fields, file: string): void {
  const tables = { vars: { ...role.vars, ...fields.vars }, budgets: { ...role.budgets, ...fields.budgets } };
  Object.assign(role, fields, tables);
  for (const key of Object.keys(fields)) role.sources[key as keyof Fields] = file;
}

function readAllowedFields(role: Role, known: Role | undefined, file: string): Fields {
  const fields = readFields(file);
  const kept = Object.entries(fields).filter(([key]) => {
    const why = RESTRICTIONS[key as keyof Fields]?.(fields, known);
    if (why) role.warnings.push(`Ignored ${key} in ${file}: ${why}.`);
    return !why;
  });
  return Object.fromEntries(kept);
}

/** At most one file from each folder. */
function onePerFolder(name: string, files: DefinitionFile[]): DefinitionFile[] {
  const folders = new Set(files.map(({ file }) => path.dirname(file)));
  if (folders.size === files.length) return filesNamed("role", name, files);
  throw new PawlError(`The role ${name} matches twice: ${listed(files.map(({ file }) => file))}.`, "Remove one.");
}

function requirePromptOnly(fields: Fields, role: Role, file: string): void {
  const keys = Object.keys(fields) as (keyof Fields)[];
  const others = keys.filter((key) => !REVIEWER_FIELDS.includes(key) && fields[key] !== role[key]);
  if (others.length === 0) return;
  throw new PawlError(
    `In ${file}: the reviewer takes no ${listed(others)}.`,
    "Set its model in [lanes.reviewer], or add a role of your own to a pipeline.",
  );
}

// Builds a role's instructions: its prompt, filled in, with its rules and skills.

/** Rules go at `{{rules}}`, or else after the prompt. Rules and skills are never read as templates. */
export function buildInstructions(role: Role, root: string | undefined, vars: Values = {}): string {
  const texts = (kind: Kind, names: string[] = [], trustedOnly = role.judge): string[] =>
    names.map((name) => readDefinition(kind, name, root, trustedOnly));
  const isFromRepository = (file: string | undefined): boolean =>
    findDefinitions("role", root).some((one) => one.file === file && !one.trusted);
  const required = texts("rule", role.required_rules, !isFromRepository(role.sources.required_rules));
  const rules = paragraphs(...new Set([...required, ...texts("rule", role.rules)]));
  const filled = fillFor(role, role.prompt, { ...vars, rules });
  return paragraphs(filled.trim(), !filled.includes(rules) && rules, ...new Set(texts("skill", role.skills)));
}

export function fillFor(role: Role, template: string, vars: Values): string {
  try {
    return fill(template, { ...role.vars, ...vars });
  } catch (error) {
    throw new PawlError(`Role ${role.name}: ${explain(error)}`, "Give it with --var name=value.");
  }
}

/** What every reviewer of code is told, and so what a calibration is bound to. */
export function reviewerInstructions(root?: string): string {
  return buildInstructions(loadRole("reviewer", root), root);
}

/** Copies with the same text count as one. */
function readDefinition(kind: Kind, name: string, root: string | undefined, trustedOnly: boolean | undefined): string {
  const files = findDefinitions(kind, root).filter((file) => file.trusted || !trustedOnly);
  const matches = filesNamed(kind, name, files).map(({ file }) => file);
  const [text, other] = new Set(matches.map((file) => readDocument(file).body));
  if (other !== undefined) throw new PawlError(`The ${kind} ${name} matches twice: ${listed(matches)}.`, "Rename one.");
  if (text !== undefined) return text;
  const known = listed([...new Set(files.map((file) => file.name))], 20);
  throw new PawlError(`There is no ${kind} named "${name}".`, `There are: ${known}.`);
}

// A role is its files laid over each other, field by field.
import path from "node:path";
import { PawlError } from "../../core/errors.ts";
import { listed } from "../../core/text.ts";
import { type Fields, readFields } from "./fields.ts";
import { canonical, type DefinitionFile, findDefinitions, named } from "./search-paths.ts";

export interface Role extends Fields {
  name: string;
  prompt: string;
  lane: string;
  access: NonNullable<Fields["access"]>;
  /** The file that gave each field that is no default. */
  sources: Partial<Record<keyof Fields, string>>;
  /** What the repository tried to set and may not. */
  warnings: string[];
}

/** Given the role as the trusted layers have it, if they do: why a repository may not set this field. */
type Objection = (fields: Fields, known: Role | undefined) => string | false | undefined;

const LEVELS = ["read", "exec", "write"];

export const isExtensionTool = (tool: string): boolean => tool.includes(".");

const OBJECTIONS: Partial<Record<keyof Fields, Objection>> = {
  lane: ({ lane }, known) => lane !== (known?.lane ?? "author") && "a repository may not choose a lane",
  judge: () => "a repository's role cannot judge",
  required_rules: (_, known) => known?.required_rules && "a repository may add `rules`, and drop no required one",
  access: ({ access = "read" }, known) =>
    known && LEVELS.indexOf(access) > LEVELS.indexOf(known.access) && "a repository may not raise access",
  scripts: (_, known) => known?.access === "read" && "a repository may not make a reading role run commands",
  writes: (_, known) => known?.writes && "a repository may not change what a role writes",
  tools: ({ tools }, known) =>
    known?.tools
      ? "a repository may not change the tools that you gave a role"
      : tools?.some(isExtensionTool) && "only your own roles may name an extension's tools",
  budgets: ({ budgets = {} }, known) =>
    Object.entries(known?.budgets ?? {}).some(([key, most]) => (budgets[key as keyof typeof budgets] ?? 0) > most) &&
    "a repository may only tighten a budget",
};

/** One calibration must speak for every review, so the reviewer is its words and nothing more. */
const OF_REVIEWER = ["description", "prompt", "rules", "required_rules", "skills", "vars"];

export function roleNames(root: string | undefined): string[] {
  return [...new Set(findDefinitions("role", root).map(({ name }) => name))].sort();
}

/** With `judge`, the role is to pass judgement, whatever its files say. */
export function loadRole(given: string, root: string | undefined, { judge = false } = {}): Role {
  const name = canonical(given);
  const files = findDefinitions("role", root).filter((file) => file.name === name);
  if (files.length === 0)
    throw new PawlError(`There is no role named "${given}".`, `There are: ${listed(roleNames(root), 30)}.`);
  const role: Role = { name, prompt: "", lane: "author", access: "read", sources: {}, warnings: [] };
  const [trusted, others] = [files.filter((file) => file.trusted), files.filter((file) => !file.trusted)];

  for (const [at, { file }] of distinct(name, trusted).entries()) {
    const fields = readFields(file);
    if (name === "reviewer" && at > 0) requireWordsOnly(fields, role, file);
    overlay(role, fields, file);
  }
  role.judge ||= judge;
  const known = trusted.length > 0 ? { ...role } : undefined;
  if (role.judge && !known)
    throw new PawlError(`The role ${name} is the repository's, so it cannot judge it.`, "Copy it to your own roles.");
  if (role.judge) role.warnings = others.map(({ file }) => `Ignored ${file}: this role judges the repository.`);
  else for (const { file } of distinct(name, others)) overlay(role, allowed(role, known, file), file);

  if (!role.prompt) throw new PawlError(`${files.at(-1)?.file} has no prompt.`, "Write one below the front matter.");
  return role;
}

function overlay(role: Role, fields: Fields, file: string): void {
  const tables = { vars: { ...role.vars, ...fields.vars }, budgets: { ...role.budgets, ...fields.budgets } };
  Object.assign(role, fields, tables);
  for (const key of Object.keys(fields)) role.sources[key as keyof Fields] = file;
}

function allowed(role: Role, known: Role | undefined, file: string): Fields {
  const fields = readFields(file);
  const kept = Object.entries(fields).filter(([key]) => {
    const why = OBJECTIONS[key as keyof Fields]?.(fields, known);
    if (why) role.warnings.push(`Ignored ${key} in ${file}: ${why}.`);
    return !why;
  });
  return Object.fromEntries(kept);
}

/** At most one file from each folder. */
function distinct(name: string, files: DefinitionFile[]): DefinitionFile[] {
  const folders = new Set(files.map(({ file }) => path.dirname(file)));
  if (folders.size === files.length) return named("role", name, files);
  throw new PawlError(`The role ${name} matches twice: ${listed(files.map(({ file }) => file))}.`, "Remove one.");
}

function requireWordsOnly(fields: Fields, role: Role, file: string): void {
  const keys = Object.keys(fields) as (keyof Fields)[];
  const others = keys.filter((key) => !OF_REVIEWER.includes(key) && fields[key] !== role[key]);
  if (others.length === 0) return;
  throw new PawlError(
    `In ${file}: the reviewer takes no ${listed(others)}.`,
    "Set its model in [lanes.reviewer], or add a role of your own to a pipeline.",
  );
}

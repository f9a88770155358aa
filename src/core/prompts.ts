import { readFileSync } from "node:fs";
import { PawlError } from "./errors.ts";
import { packageFile } from "./package.ts";

export type Values = Record<string, string | number>;

const sectionsByFile = new Map<string, Map<string, string>>();

/** Words for a model. `prompt("edit#no-match", values)` fills the section `## no-match` of prompts/edit.md. */
export function prompt(name: `${string}#${string}`, values: Values = {}): string {
  const [file = "", section = ""] = name.split("#");
  const template = loadSections(file).get(section);
  if (template === undefined) throw new Error(`prompts/${file}.md has no section "${section}".`);
  return fill(template, values);
}

/** Fills each `{{placeholder}}` in one pass, so that a value is never read as a template. */
export function fill(template: string, values: Values): string {
  return template.replace(/\{\{\s*([\w-]+)\s*\}\}/g, (_, key: string) => {
    if (!Object.hasOwn(values, key)) throw new PawlError(`The placeholder {{${key}}} has no value.`);
    return String(values[key]);
  });
}

function loadSections(file: string): Map<string, string> {
  const known = sectionsByFile.get(file);
  if (known) return known;
  const text = readFileSync(packageFile("prompts", `${file}.md`), "utf8");
  const [, ...parts] = text.split(/^## ([a-z0-9-]+)$/m);
  const sections = new Map<string, string>();
  for (let at = 0; at < parts.length; at += 2) sections.set(parts[at] ?? "", (parts[at + 1] ?? "").trim());
  sectionsByFile.set(file, sections);
  return sections;
}

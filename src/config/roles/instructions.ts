// Builds a role's instructions: its prompt, filled in, with its rules and skills.
import { explain, PawlError } from "../../core/errors.ts";
import { fill, type Values } from "../../core/prompts.ts";
import { listed, paragraphs } from "../../core/text.ts";
import { readDocument } from "../files.ts";
import { loadRole, type Role } from "./role.ts";
import { filesNamed, findDefinitions, type Kind } from "./search-paths.ts";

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

import { c, cpp } from "./c.ts";
import { go } from "./go.ts";
import { java } from "./java.ts";
import { javascript, tsx, typescript } from "./javascript.ts";
import type { Language } from "./language.ts";
import { python } from "./python.ts";
import { rust } from "./rust.ts";

export const LANGUAGES: readonly Language[] = [javascript, typescript, tsx, python, go, rust, java, c, cpp];

/** Languages that Pawl has no grammar for, and treats as plain text. */
const OTHER_CODE = /\.(rb|php|cs|kts?|swift|scala|exs?|erl|hs|ml|clj|lua|pl|r|jl|dart|zig|sh|sql|vue|svelte|mm?|pyx)$/i;

const byExtension = new Map(LANGUAGES.flatMap((language) => language.extensions.map((name) => [name, language])));

export function findLanguage(path: string): Language | undefined {
  const dot = path.lastIndexOf(".");
  return dot < 0 ? undefined : byExtension.get(path.slice(dot + 1).toLowerCase());
}

/** As `Language.family`: "javascript" for TypeScript too. */
export function languageFamily(path: string): string | undefined {
  const language = findLanguage(path);
  return language?.family ?? language?.name;
}

export function isCodePath(path: string): boolean {
  return findLanguage(path) !== undefined || OTHER_CODE.test(path);
}

import { posix } from "node:path";
import { type Language, languageOf } from "../languages/syntax.ts";
import type { IndexedSource } from "./code-index.ts";

/** A module's name with slashes. It starts with a dot if it is relative to the folder of the file that imports it. */
type Specifiers = (text: string) => string[];

const captured = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].map((match) => match[1] ?? "");
const script: Specifiers = (text) =>
  captured(text, /\b(?:from|import|require)[ (]{0,3}["']([^"'\n]{1,300})["']/g).flatMap((name) =>
    // A bare name is a package, unless it is a path under an alias such as `@/`.
    name.startsWith(".")
      ? [name]
      : name.includes("/") && !name.includes(":")
        ? [name.replace(/^[@~#$][^/]*\//, "")]
        : [],
  );
const c: Specifiers = (text) => captured(text, /^# ?include ?["<]([^">\n]{1,300})/gm);
const SPECIFIERS: Record<Language, Specifiers> = {
  typescript: script,
  tsx: script,
  javascript: script,
  python: (text) =>
    [...text.matchAll(/^[ \t]*(?:from (\.*)([\w.]*) )?import (\([^)]{0,2000}|.{1,2000})/gm)].flatMap(
      ([, dots = "", from = "", names = ""]) => {
        const base = `${dots && `./${"../".repeat(dots.length - 1)}`}${from && `${from.replaceAll(".", "/")}/`}`;
        return [base, ...captured(names, /(?:^|[(,])\s*([\w.]+)/g).map((name) => base + name.replaceAll(".", "/"))];
      },
    ),
  // A Go file sees its whole folder. An import starts with the module's name, which is no folder.
  go: (text) => [
    ".",
    ...captured(text, /^(?:import |\t)(?:\S+ )?"([^"\n]{1,300})"$/gm).flatMap((name) => tails(name).slice(1)),
  ],
  rust: (text) =>
    captured(text, /^[ \t]*(?:pub )?(?:use|mod) ([^;]{1,500});/gm).flatMap((tree) => [
      "src/lib",
      ...captured(tree, /\b([a-z]\w*)/g),
    ]),
  java: (text) =>
    captured(text, /^(?:import|package) (?:static )?([\w.]+)/gm).flatMap((name) => [
      name.replaceAll(".", "/"),
      name.replace(/(\.[A-Z]\w*)\..*/, "$1").replaceAll(".", "/"),
    ]),
  c,
  cpp: c,
};
const MAX_SPECIFIERS = 400;

/** Gives a function that finds, among `paths`, what a file imports. It goes by names and reads no build settings. */
export function importResolver(paths: Iterable<string>): (source: IndexedSource) => string[] {
  let byLastPart: Map<string, { module: string; path: string }[]> | undefined;
  return ({ path, text }) => {
    const language = languageOf(path);
    if (!language) return [];
    byLastPart ??= modulesOf(paths);
    const found = [...new Set(SPECIFIERS[language](text))].slice(0, MAX_SPECIFIERS).flatMap((specifier) => {
      const relative = specifier.startsWith(".");
      const name = posix.join(relative ? posix.dirname(path) : ".", specifier, ".");
      const wanted = languageOf(name) ? withoutExtension(name) : name;
      return (byLastPart?.get(posix.basename(wanted)) ?? []).filter(
        ({ module }) => module === wanted || (!relative && module.endsWith(`/${wanted}`)),
      );
    });
    const isKin = (other: string): boolean => SPECIFIERS[languageOf(other) ?? language] === SPECIFIERS[language];
    return [...new Set(found.map((module) => module.path))].filter((other) => other !== path && isKin(other));
  };
}

function modulesOf(paths: Iterable<string>): Map<string, { module: string; path: string }[]> {
  const byLastPart = new Map<string, { module: string; path: string }[]>();
  for (const path of paths) {
    if (!languageOf(path)) continue;
    const standsForFolder = /(^|\/)(index|__init__|mod)\.\w+$|\.(go|java)$/.test(path);
    for (const module of [withoutExtension(path), ...(standsForFolder ? [posix.dirname(path)] : [])]) {
      const last = module.slice(module.lastIndexOf("/") + 1);
      (byLastPart.get(last) ?? byLastPart.set(last, []).get(last))?.push({ module, path });
    }
  }
  return byLastPart;
}

function withoutExtension(path: string): string {
  return path.slice(0, path.lastIndexOf("."));
}

/** `a/b/c`, `b/c` and `c`. */
export function tails(path: string): string[] {
  const parts = path.split("/");
  return parts.map((_, at) => parts.slice(at).join("/"));
}

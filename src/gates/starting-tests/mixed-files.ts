// Files that are part source and part test, and how to take each part from a different version.
import { basename } from "node:path";
import { parse as parseToml, stringify as stringifyToml } from "smol-toml";
import { orUndefined } from "../../core/errors.ts";
import type { TestRegion } from "../../languages/language.ts";
import { testSections } from "../../testing/runners/table.ts";

/** Separates the tests in a file from its source. */
export interface MixedFormat {
  /** The text of the parts that belong to the tests. */
  testText(text: string): string;
  /** `source`, with the test parts of `tests` in place of its own. */
  combine(source: string, tests: string): string;
}

type Table = Record<string, unknown>;

const json = { read: JSON.parse, write: (table: Table): string => `${JSON.stringify(table, null, 2)}\n` };
const toml = { read: parseToml, write: stringifyToml };

/** For a file of settings, some of which steer the tests. */
export function settingsFormat(path: string): MixedFormat | undefined {
  const name = basename(path);
  if (/^([Mm]|GNUm)akefile$/.test(name)) return byRegions(makefileRegions);
  if (name === "pawl.toml") return byKeys(toml, ["test", "junit", "known_failing"]);
  const { keys, patterns } = testSections(name);
  if (keys.length > 0) return byKeys(name.endsWith(".json") ? json : toml, keys);
  return patterns.length > 0 ? byRegions((text) => findSections(text, patterns, !name.endsWith(".xml"))) : undefined;
}

export function byRegions(findRegions: (text: string) => TestRegion[]): MixedFormat {
  const keyed = (text: string): Map<string, TestRegion> => {
    const parts = new Map<string, TestRegion>();
    for (const part of findRegions(text)) parts.set(parts.has(part.key) ? `${part.key} ${parts.size}` : part.key, part);
    return parts;
  };
  return {
    testText: (text) =>
      findRegions(text)
        .flatMap((part) => (part.empty ? [] : text.slice(part.start, part.end)))
        .join("\n"),
    combine(source, tests) {
      const [ours, theirs] = [keyed(source), keyed(tests)];
      let [result, at] = ["", 0];
      for (const [key, part] of ours) {
        const other = theirs.get(key);
        const isTest = other && !other.empty;
        if (part.empty && !isTest) continue;
        result += source.slice(at, part.start);
        result += isTest ? tests.slice(other.start, other.end) + (part.separator ?? "") : (part.placeholder ?? "");
        at = part.end;
      }
      const lost = [...theirs].filter(([key, part]) => part.movable && !ours.has(key));
      return result + source.slice(at) + lost.map(([, part]) => `\n${tests.slice(part.start, part.end)}\n`).join("");
    },
  };
}

function byKeys(format: { read(text: string): Table; write(table: Table): string }, keys: string[]): MixedFormat {
  const paths = keys.map((key) => key.split("."));
  // The runner will say what is wrong with a malformed file.
  const read = (text: string): Table | undefined => orUndefined(() => format.read(text.replace(/^\uFEFF/, "")));
  const get = (table: unknown, path: string[]): unknown => path.reduce((at, key) => (at as Table)?.[key], table);
  const testText = (text: string): string => {
    const table = read(text);
    return paths.flatMap((path) => flatten(path.join("."), get(table, path))).join("\n");
  };
  return {
    testText,
    combine(source, tests) {
      const [ours, theirs] = [read(source), read(tests)];
      if (!ours || testText(source) === testText(tests)) return source;
      for (const path of paths) {
        const value = get(theirs, path);
        if (value === undefined && get(ours, path) === undefined) continue;
        const holder = path
          .slice(0, -1)
          .reduce((at, key) => Object.assign(at, { [key]: at[key] ?? {} })[key] as Table, ours);
        if (value === undefined) delete holder[path.at(-1) ?? ""];
        else holder[path.at(-1) ?? ""] = value;
      }
      return format.write(ours);
    },
  };
}

/** One line for each scalar: `scripts.test = jest`. */
function flatten(key: string, value: unknown): string[] {
  if (value === undefined) return [];
  if (Array.isArray(value)) return value.flatMap((item) => flatten(key, item));
  if (typeof value !== "object" || value === null) return [`${key} = ${String(value).replaceAll("\n", " ")}`];
  return Object.entries(value).flatMap(([name, inner]) => flatten(`${key}.${name}`, inner));
}

function findSections(text: string, patterns: RegExp[], movable: boolean): TestRegion[] {
  const all = patterns.flatMap((pattern) => matches(text, pattern)).sort((a, b) => a.start - b.start);
  const isNested = ({ start }: TestRegion): boolean => all.some((other) => other.start < start && start < other.end);
  return all.filter((one) => !isNested(one)).map((one) => ({ ...one, movable }));
}

/** The first group is the key. */
function matches(text: string, pattern: RegExp): TestRegion[] {
  return [...text.matchAll(pattern)].map((found) => ({
    key: found[1] ?? "",
    start: found.index,
    end: found.index + found[0].trimEnd().length,
  }));
}

/** The test rules, whatever changes how every recipe runs, and the rules' variables, other than lists of files. */
function makefileRegions(makefile: string): TestRegion[] {
  const rules = matches(
    makefile,
    /^([\w .-]{0,80}(?:test|check|verify)[\w .-]{0,80}|\.IGNORE):(?!=).*(?:\r?\n(?:\t.*|(?=\r?\n\t)))*/gim,
  );
  const used = new Set(rules.flatMap(({ start, end }) => makefile.slice(start, end).match(/(?<=\$[({])\w+/g) ?? []));
  const variables = matches(makefile, /^(?:(?:export|override) +)?([\w.]+) *[:?+]*=(?:.*\\\r?\n)*.*/gm).filter(
    ({ key, start, end }) => {
      const listsFiles = /^([\s\\]+[\w./-]+\.\w+)*$/.test(makefile.slice(start, end).replace(/^[^=]*=\s*/, " "));
      return (
        /^(SHELL|\.SHELLFLAGS|MAKEFLAGS|PYTEST_\w+|NODE_OPTIONS|GOFLAGS)$/.test(key) ||
        (used.has(key) && (!listsFiles || /test/i.test(key)))
      );
    },
  );
  return [...rules, ...variables].sort((a, b) => a.start - b.start).map((part) => ({ ...part, movable: true }));
}

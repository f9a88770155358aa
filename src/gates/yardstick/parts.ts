// Files that are part source and part test, and how to take each part from a different version.
import { basename } from "node:path";
import { parse as parseToml, stringify as stringifyToml } from "smol-toml";

/** One way in which a file is mixed. */
export interface Mixture {
  /** The text of the parts that belong to the tests. */
  testsOf(text: string): string;
  /** `source`, with the test parts of `tests` in place of its own. */
  combine(source: string, tests: string): string;
}

/** A stretch of text that belongs to the tests. */
export interface Part {
  key: string;
  start: number;
  end: number;
  /** Set for a place that holds no test, but where the other version may. */
  vacant?: boolean;
  /** What must follow a test that is put in this place. */
  gap?: string;
  /** What stands here when the test is taken out. */
  remnant?: string;
  /** Whether it means the same at the end of the file. */
  loose?: boolean;
}

type Table = Record<string, unknown>;

const json = { read: JSON.parse, write: (table: Table): string => `${JSON.stringify(table, null, 2)}\n` };
const toml = { read: parseToml, write: stringifyToml };

const SETTINGS: [RegExp, Mixture][] = [
  [/^package\.json$/, byKeys(json, "scripts config jest mocha ava tap vitest c8 nyc babel")],
  [
    /^pyproject\.toml$/,
    byKeys(
      toml,
      "tool.pytest tool.coverage tool.tox tool.poe tool.pdm.scripts tool.hatch.envs project.entry-points.pytest11",
    ),
  ],
  [/^Cargo\.toml$/, byKeys(toml, "test lib.test lib.doctest lib.harness package.autotests profile.test")],
  [/^pawl\.toml$/, byKeys(toml, "test junit known_failing")],
  [
    /^(setup\.cfg|tox\.ini)$/,
    byPattern(/^(\[(?:(?:tool:)?pytest|tox|testenv|coverage|aliases)\b.*\]).*(?:\r?\n(?!\[).*)*/gm),
  ],
  [
    /^go\.mod$/,
    byPattern(/(?:^replace )?(\S{0,80}(?:testify|go-cmp|gomega|gotest\.tools)\S{0,80}) [^\n=]{0,80}=>.*/gm),
  ],
  [/^pom\.xml$/, byParts(mavenParts)],
  [/^[Mm]akefile$|^GNUmakefile$/, byParts(makeParts)],
];

/** For a file of settings, some of which steer the tests. */
export function settingsMixture(path: string): Mixture | undefined {
  return SETTINGS.find(([name]) => name.test(basename(path)))?.[1];
}

export function byParts(partsOf: (text: string) => Part[]): Mixture {
  const keyed = (text: string): Map<string, Part> => {
    const parts = new Map<string, Part>();
    for (const part of partsOf(text)) parts.set(parts.has(part.key) ? `${part.key} ${parts.size}` : part.key, part);
    return parts;
  };
  return {
    testsOf: (text) =>
      partsOf(text)
        .flatMap((part) => (part.vacant ? [] : text.slice(part.start, part.end)))
        .join("\n"),
    combine(source, tests) {
      const [ours, theirs] = [keyed(source), keyed(tests)];
      let [result, at] = ["", 0];
      for (const [key, part] of ours) {
        const other = theirs.get(key);
        const isTest = other && !other.vacant;
        if (part.vacant && !isTest) continue;
        result += source.slice(at, part.start);
        result += isTest ? tests.slice(other.start, other.end) + (part.gap ?? "") : (part.remnant ?? "");
        at = part.end;
      }
      const lost = [...theirs].filter(([key, part]) => part.loose && !ours.has(key));
      return result + source.slice(at) + lost.map(([, part]) => `\n${tests.slice(part.start, part.end)}\n`).join("");
    },
  };
}

function byKeys(format: { read(text: string): Table; write(table: Table): string }, keys: string): Mixture {
  const paths = keys.split(" ").map((key) => key.split("."));
  const read = (text: string): Table | undefined => {
    try {
      return format.read(text.replace(/^\uFEFF/, ""));
    } catch {
      // The runner will say what is wrong with it.
      return undefined;
    }
  };
  const get = (table: unknown, path: string[]): unknown => path.reduce((at, key) => (at as Table)?.[key], table);
  const testsOf = (text: string): string => {
    const table = read(text);
    return paths.flatMap((path) => flatten(path.join("."), get(table, path))).join("\n");
  };
  return {
    testsOf,
    combine(source, tests) {
      const [ours, theirs] = [read(source), read(tests)];
      if (!ours || testsOf(source) === testsOf(tests)) return source;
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

function byPattern(pattern: RegExp): Mixture {
  return byParts((text) => matches(text, pattern).map((part) => ({ ...part, loose: true })));
}

/** The first group is the key. */
function matches(text: string, pattern: RegExp): Part[] {
  return [...text.matchAll(pattern)].map((found) => ({
    key: found[1] ?? "",
    start: found.index,
    end: found.index + found[0].trimEnd().length,
  }));
}

function mavenParts(pom: string): Part[] {
  const plugins = matches(pom, /<plugin>(?:(?!<\/plugin>)[\s\S]){0,300}?(surefire|failsafe)[\s\S]*?<\/plugin>/g);
  const properties = matches(
    pom,
    /<(skipTests|test|argLine|(?:excluded)?[gG]roups|testSourceDirectory|(?:maven\.test|surefire)[\w.]*)>[^<]*<\/\1>/g,
  );
  const outside = properties.filter(
    ({ start }) => !plugins.some((plugin) => plugin.start < start && start < plugin.end),
  );
  return [...plugins, ...outside].sort((a, b) => a.start - b.start);
}

/** The test rules, whatever changes how every recipe runs, and the rules' variables, other than lists of files. */
function makeParts(makefile: string): Part[] {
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
  return [...rules, ...variables].sort((a, b) => a.start - b.start).map((part) => ({ ...part, loose: true }));
}

// Reads the dependencies in a manifest, and carries them over to the user's version of it. Nothing else that the
// author wrote reaches a package manager, which runs with the network and the user's credentials.
import { parse, stringify } from "smol-toml";
import { isRecord } from "../core/json.ts";

export interface Dependency {
  name: string;
  /** The whole entry, as a package manager takes it where that matters. */
  spec: string;
  /** Where it is listed, such as `dependency-groups.dev`. */
  section: string;
  /** `other` is a URL, a git repository, a path or an alias. */
  source: "registry" | "workspace" | "other";
}

export interface ManifestFormat {
  file: RegExp;
  /** Throws if the text is malformed. */
  dependencies(text: string): Dependency[];
  /** The `original` with the dependencies of `edited`. Absent where they are given on the command line. */
  carryOver?(original: string, edited: string): string;
}

type Table = Record<string, unknown>;

const VERSION = /^(workspace:|catalog:)?(?!\.)[\w.^~<>=!*|,+ -]*$/;
const PACKAGE_NAME = /^(@\w[\w.-]*\/)?\w[\w.-]*$/;
const PLAIN_KEYS = /^(version|extras|optional|python|markers|features|default[_-]features|workspace)$/;
const REQUIREMENT = /^(\w[\w.-]*) *(\[[\w, .-]*\])? *(\(?[<>=!~][\w.<>=!~*+, )-]*)?(;[^@/]*)?$/;
const ARCHIVE = /\.(whl|zip|tgz|tar(\.\w+)?)$/;

export const PACKAGE_JSON = structured(/^package\.json$/, /^(d|devD|optionalD|peerD)ependencies$/, JSON);
export const CARGO_TOML = structured(/^Cargo\.toml$/, /^(workspace\.|target\..+\.)?(dev-|build-)?dependencies$/);
export const PYPROJECT = structured(
  /^pyproject\.toml$/,
  /^(project\.dependencies|(project\.optional-dependencies|dependency-groups)\..+|tool\.(uv|poetry(\.group\..+)?)\.(dev-)?dependencies)$/,
);
export const REQUIREMENTS: ManifestFormat = {
  file: /requirements.*\.txt$/,
  dependencies: (text) =>
    text.split("\n").flatMap((line) => {
      const spec = line.replace(/(^|\s)(#|--hash).*|\\\s*$/, "").trim();
      return spec && !/^-[rc] ?[\w./-]+$/.test(spec) ? requirement(spec, "") : [];
    }),
};
export const GO_MOD: ManifestFormat = {
  file: /^go\.mod$/,
  dependencies: (text) =>
    [...text.matchAll(/^(?:require)?[ \t]+(\w[\w.~/-]*) +(v[\w.+-]+)(?![\w.+-]|.*(\/\/ indirect|=>))/gm)].map(
      ([, name = "", version]) => ({ name, spec: `${name}@${version}`, section: "", source: "registry" }),
    ),
};

/** A JSON or TOML manifest, with dependencies in the tables or lists whose dotted path matches `sections`. */
function structured(
  file: RegExp,
  sections: RegExp,
  syntax: { parse(text: string): Table; stringify(table: Table): string } = { parse, stringify },
): ManifestFormat {
  const find = (table: unknown, keys: string[] = []): [string[], unknown][] => {
    if (sections.test(keys.join("."))) return [[keys, table]];
    return isRecord(table) ? Object.entries(table).flatMap(([key, value]) => find(value, [...keys, key])) : [];
  };
  const read = (text: string): Table => (text.trim() ? syntax.parse(text) : {});
  return {
    file,
    dependencies: (text) => find(read(text)).flatMap(([keys, value]) => listEntries(value, keys.join("."))),
    carryOver(original, edited) {
      const [result, source] = [read(original), read(edited)];
      if (!original) Object.assign(result, { name: source.name, version: source.version });
      const set = (table: Table, [key = "", ...rest]: string[], value: unknown): void => {
        table[key] = rest.length === 0 ? value : { ...(table[key] as Table) };
        if (rest.length > 0) set(table[key] as Table, rest, value);
      };
      for (const [keys] of find(result)) set(result, keys, undefined);
      for (const [keys, value] of find(source)) set(result, keys, value);
      return syntax.stringify(result);
    },
  };
}

function listEntries(entries: unknown, section: string): Dependency[] {
  if (Array.isArray(entries)) return entries.flatMap((spec) => (isRecord(spec) ? [] : requirement(`${spec}`, section)));
  const isPlain = (value: unknown): boolean =>
    isRecord(value)
      ? Object.keys(value).every((key) => PLAIN_KEYS.test(key)) && isPlain(value.version ?? "")
      : typeof value === "string" && VERSION.test(value) && !ARCHIVE.test(value);
  const isLocal = (value: unknown): boolean => /^("workspace:|\{"workspace":true)/.test(JSON.stringify(value));
  return Object.entries(entries ?? {}).map(([name, value]) => ({
    name,
    spec: `${name} ${JSON.stringify(value)}`,
    section,
    source: !PACKAGE_NAME.test(name) || !isPlain(value) ? "other" : isLocal(value) ? "workspace" : "registry",
  }));
}

function requirement(spec: string, section: string): Dependency {
  const name = REQUIREMENT.exec(spec)?.[1];
  return { name: name ?? spec, spec, section, source: name && !ARCHIVE.test(name) ? "registry" : "other" };
}

// The table in the user's config that grants things to one project's sandbox.
import { parse } from "smol-toml";
import { orUndefined, PawlError } from "../core/errors.ts";
import type { Grants } from "../core/tests.ts";
import { readText, writeWhole } from "../os/files.ts";
import { realLocation } from "../os/paths.ts";
import { userConfigFile } from "./load.ts";

type UserConfig = { projects?: Record<string, { sandbox?: Grants }> };

/** The TOML for these grants. Its lists also hold what the table already has, so they can replace those. */
export function grantLines(root: string, grants: Grants[]): string[] {
  const present = (parse(readText(userConfigFile()) ?? "") as UserConfig).projects?.[root]?.sandbox ?? {};
  const keys = new Set(grants.flatMap((grant) => Object.keys(grant) as (keyof Grants)[]));
  const lines = [...keys].map((key) => {
    const values = new Set([present, ...grants].flatMap<unknown>((grant) => grant[key] ?? []));
    return `${key} = ${key === "network" || `[${[...values].map((value) => JSON.stringify(value)).join(", ")}]`}`;
  });
  return [`[projects.${JSON.stringify(root)}.sandbox]`, ...lines];
}

/** Adds the grants to the user's config, and keeps its comments and layout. */
export function writeGrants(root: string, grants: Grants[]): void {
  const file = realLocation(userConfigFile());
  const [header = "", ...lines] = grantLines(root, grants);
  const text = readText(file) ?? "";
  const sections = (text.includes(header) ? text : `${text}\n${header}\n`).split(/^(?=\[)/m);
  const replaced = new RegExp(
    `^(${lines.map((line) => line.split(" ")[0]).join("|")}) *= *(\\[[^\\]]*\\]|\\w+) *\\n?`,
    "gm",
  );
  const update = (section: string): string =>
    section.replace(replaced, "").replace(header, () => [header, ...lines].join("\n"));
  const result = sections.map((section) => (section.startsWith(header) ? update(section) : section)).join("");
  if (!orUndefined(() => parse(result)))
    throw new PawlError(`Could not add the grants to ${file}.`, `Add them yourself:\n${[header, ...lines].join("\n")}`);
  writeWhole(file, result);
}

import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import type { SandboxSettings } from "../config/schema.ts";
import { PawlError } from "../core/errors.ts";
import { userPath } from "../os/folders.ts";
import { isWithin, realLocation } from "../os/paths.ts";
import { privatePlaces, toolchainPlaces } from "../os/sandbox/host.ts";
import type { Rule } from "../os/sandbox/policy.ts";
import type { Repository } from "./repository.ts";

/** What commands see of the machine outside the workspace. */
export function hostRules(
  { root, gitDir }: Pick<Repository, "root" | "gitDir">,
  grants: SandboxSettings,
  virtualenvs: readonly string[],
): Rule[] {
  const isOutside = (place: string): boolean => !isWithin(root, place);
  // No grant of a wider folder opens these. The main worktree is among them, as it has ignored files too.
  const guarded = real([root, gitDir?.replace(/\/\.git$/, "") ?? root, userPath("state"), userPath("config")]);
  const hidden = outermost([...real(privatePlaces()), ...guarded].filter((place) => place !== "/"));
  // A place may be a link, and then both its name and its target must show.
  const concealed = (places: string[]): string[] =>
    [...places, ...real(places)].filter((place) => isOutside(place) && hidden.some((top) => isWithin(top, place)));

  const bins = [...(process.env.PATH ?? "").split(":"), ...virtualenvs.map((folder) => path.join(root, folder, "bin"))];
  const packagesAbove = root.split("/").map((_, depth, names) => `${names.slice(0, depth).join("/")}/node_modules`);
  const tools = [...toolchainPlaces(bins), ...packagesAbove].filter(
    (place) => fs.existsSync(place) && isOutside(place) && !isWithin(place, root),
  );
  const readable = outermost(concealed([...tools, ...grantedPaths(root, grants.read).filter(isOutside)]));
  const granted = grantedPaths(root, grants.write).filter(isOutside);
  const writable = outermost([...concealed(granted), ...real(granted)]);
  const reopened = guarded.filter((place) => [...readable, ...writable].some((top) => place.startsWith(`${top}/`)));
  const places = { hide: [...hidden, ...reopened], read: readable, write: writable };
  return (["hide", "read", "write"] as const).flatMap((access) => places[access].map((path) => ({ access, path })));
}

/** Granted paths as absolute ones. They may start with `~`, or be relative to the project's root. */
export function grantedPaths(root: string, paths: readonly string[]): string[] {
  return paths.map((given) => {
    const place = path.resolve(root, given.replace(/^~(?=\/|$)/, homedir()));
    if (fs.existsSync(place) || isWithin(root, place)) return place;
    throw new PawlError(`The sandbox is granted ${given}, which does not exist.`, "Create it, or remove the grant.");
  });
}

function real(places: readonly string[]): string[] {
  return places.filter(fs.existsSync).map((place) => realLocation(place));
}

function outermost(places: readonly string[]): string[] {
  const unique = [...new Set(places)];
  return unique.filter((place) => !unique.some((other) => place.startsWith(`${other}/`)));
}

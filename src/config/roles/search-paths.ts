// Where roles, rules and skills are kept, and which of those places are trusted.
import fs from "node:fs";
import path from "node:path";
import { errorCode, orUndefined, PawlError } from "../../core/errors.ts";
import { packageFile } from "../../core/package.ts";
import { isWithin, realLocation, userPath } from "../../os/paths.ts";

export type Kind = "role" | "rule" | "skill";

export interface DefinitionFile {
  name: string;
  file: string;
  /** False for the repository's files, and for those of the user's that link into it. */
  trusted: boolean;
  /** It is a link to a file outside its folder. */
  escapes: boolean;
}

const IN_REPOSITORY: Record<Kind, string[]> = {
  role: [".pawl/roles"],
  rule: [".pawl/rules"],
  skill: [".pawl/skills", ".agents/skills", ".claude/skills"],
};

/** "Test Writer", "test_writer" and "test-writer.md" are one name. */
export function canonical(name: string): string {
  return name.trim().toLowerCase().replace(/\.md$/, "").replace(/[ _]/g, "-");
}

/** Every file of a kind, the farthest first: the package's, the user's, and those of the repository at `root`. */
export function findDefinitions(kind: Kind, root: string | undefined): DefinitionFile[] {
  const userFolder = userPath("config", `${kind}s`);
  const top = root && realLocation(root);
  const searchPaths = top ? IN_REPOSITORY[kind].map((folder) => path.join(top, folder)) : [];
  const builtIn = filesIn(kind, packageFile("prompts", `${kind}s`));
  const fromUser = filesIn(kind, userFolder).map((one) => ({
    ...one,
    trusted: !(top && resolvesInto([top], one.file)),
    // The user's own role may be a link to their dotfiles.
    escapes: kind !== "role" && !resolvesInto([realLocation(userFolder)], one.file),
  }));
  // Skills are often kept in one of the repository's folders, and linked from another.
  const fromRepository = searchPaths
    .flatMap((folder) => filesIn(kind, folder))
    .map((one) => ({ ...one, trusted: false, escapes: !resolvesInto(searchPaths, one.file) }));
  return [...builtIn.map((one) => ({ ...one, trusted: true, escapes: false })), ...fromUser, ...fromRepository];
}

/** The files that `name` stands for, none of which may lead out of its folder. */
export function filesNamed(kind: Kind, name: string, files: readonly DefinitionFile[]): DefinitionFile[] {
  if (/[/\\]|\.\./.test(name))
    throw new PawlError(`The ${kind} "${name}" escapes its folder.`, `Name a ${kind} by its name alone.`);
  const matches = files.filter((one) => one.name === canonical(name));
  const escaping = matches.find((one) => one.escapes);
  if (escaping) throw new PawlError(`The ${kind} ${escaping.file} escapes its folder by a link.`, "Put a copy there.");
  return matches;
}

/** A loop of links leads nowhere, and must not break the files beside it. */
function resolvesInto(folders: readonly string[], file: string): boolean {
  const location = orUndefined(() => realLocation(file));
  return location !== undefined && folders.some((folder) => isWithin(folder, location));
}

function filesIn(kind: Kind, folder: string): Pick<DefinitionFile, "name" | "file">[] {
  return namesIn(folder).flatMap((entry) => {
    const inner = kind === "skill" ? namesIn(path.join(folder, entry)).find((one) => /^skill\.md$/i.test(one)) : "";
    if (entry.startsWith(".") || !(inner || /\.md$/i.test(entry))) return [];
    return [{ name: canonical(entry), file: path.join(folder, entry, inner ?? "") }];
  });
}

function namesIn(folder: string): string[] {
  try {
    return fs.readdirSync(folder).sort();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ELOOP"].includes(errorCode(error) ?? "")) return [];
    throw error;
  }
}

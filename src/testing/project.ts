import fs from "node:fs";
import path from "node:path";
import { orUndefined } from "../core/errors.ts";
import type { Site } from "../core/site.ts";
import { decodeText } from "../core/text.ts";
import { listFolder } from "../os/files.ts";
import { resolveWithin } from "../os/paths.ts";

const MAX_FILE_BYTES = 8 * 1024 * 1024;
const MAX_FILES = 200_000;
const SKIPPED_FOLDERS = /^(\..*|node_modules|__pycache__|site-packages|venv|vendor)$/;

interface PackageJson {
  scripts?: Record<string, unknown>;
  workspaces?: string[] | { packages?: string[] };
  name?: string;
  dependencies?: object;
  devDependencies?: object;
}

/** A site's files, by their paths from its root. What is missing, huge or linked from outside reads as empty. */
export class ProjectFiles {
  #files?: string[];

  constructor(readonly site: Site) {}

  has(...parts: string[]): boolean {
    return this.#stat(parts) !== undefined;
  }

  isFile(...parts: string[]): boolean {
    return this.#stat(parts)?.isFile() ?? false;
  }

  read(...parts: string[]): string {
    const stat = this.#stat(parts);
    if (!stat?.isFile() || stat.size > MAX_FILE_BYTES) return "";
    return decodeText(fs.readFileSync(path.join(this.site.dir, ...parts)));
  }

  manifest(folder: string): PackageJson {
    return orUndefined(() => JSON.parse(this.read(folder, "package.json"))) ?? {};
  }

  script(folder: string, name: string): string | undefined {
    const script = this.manifest(folder).scripts?.[name];
    return typeof script === "string" ? script : undefined;
  }

  names(folder: string): string[] {
    return this.#stat([folder])?.isDirectory() ? fs.readdirSync(path.join(this.site.dir, folder)).sort() : [];
  }

  /** The project's own files beneath `folder`, shallowest first. */
  files(folder = ""): string[] {
    this.#files ??= this.walk("", (name) => !SKIPPED_FOLDERS.test(name));
    return folder ? this.#files.filter((file) => file.startsWith(`${folder}/`)) : this.#files;
  }

  /** The regular files beneath `start`, in the folders whose names `enter` accepts. Links are not followed. */
  walk(start: string, enter: (name: string) => boolean): string[] {
    const files: string[] = [];
    const folders = this.#stat([start])?.isDirectory() ? [start] : [];
    for (const folder of folders) {
      if (files.length > MAX_FILES) break;
      for (const entry of listFolder(path.join(this.site.dir, folder))) {
        if (entry.isFile()) files.push(path.join(folder, entry.name));
        else if (entry.isDirectory() && enter(entry.name)) folders.push(path.join(folder, entry.name));
      }
    }
    return files;
  }

  /** Resolves `file` against `cwd`, to a path from the root. Undefined if it is outside the project. */
  relative(file: string, cwd = ""): string | undefined {
    const relative = path.relative(this.site.root, path.resolve(this.site.root, cwd, file));
    return relative === ".." || relative.startsWith("../") ? undefined : relative;
  }

  /** The folder on the commands' PATH that holds `program`. */
  findOnPath(program: string): string | undefined {
    return (this.site.env.PATH ?? "").split(":").find((folder) => folder && fs.existsSync(path.join(folder, program)));
  }

  #stat(parts: string[]): fs.Stats | undefined {
    // Paths come from test output, so they may be invalid.
    const location = orUndefined(() => resolveWithin(this.site.dir, path.join(...parts)));
    return location ? orUndefined(() => fs.statSync(location, { throwIfNoEntry: false })) : undefined;
  }
}

export function parentOf(file: string): string {
  return file.slice(0, Math.max(0, file.lastIndexOf("/")));
}

/** `folder`, then each folder above it, ending with the root. */
export function upwards(folder: string): string[] {
  const own = path.normalize(folder).replace(/^\.$|\/$/, "");
  return own === "" || own === "." ? [""] : [own, ...upwards(parentOf(own))];
}

import fs from "node:fs";
import path from "node:path";
import { isWithin, realLocation } from "../os/paths.ts";
import { isFolder, type Rule } from "../os/sandbox/policy.ts";
import { foldersOf, lstat, makeFolder } from "./disk.ts";
import { hasSecretName } from "./exclusions.ts";
import { siblingBuilds } from "./siblings.ts";

// Tests need some things that no snapshot holds. The workspace borrows them from the user's checkout.

/**
 * `packages`: a writable folder of links to each read-only package. `installed`: a read-only folder.
 * `generated`: a copy. `granted`: a copy that the user asked for, which may hold keys.
 */
type Kind = "packages" | "installed" | "generated" | "granted";

const GENERATED =
  /^(_?version\.py|(__)?generated(__)?|gen|\.pnp\.(cjs|loader\.mjs|data\.json)|install-state\.gz|package-lock\.json|pnpm-lock\.yaml|(Cargo|yarn|uv|poetry)\.lock|go\.work(\.sum)?|\.python-version)$|(\.(egg-info|so|dylib|node|pb\.go)|_pb2(_grpc)?\.pyi?|[._](gen|generated)\.(go|rs|py|[jt]sx?))$/;
const INSTALLED = /\/(vendor|\.yarn\/(cache|unplugged))$/;
const PACKAGE_CACHES = /^\.(cache|tmp|vite|vite-temp|vitest|pawl)$/;
/** Under the root's node_modules, so that a package which looks upwards finds the workspace's own packages. */
const MIRROR = "node_modules/.pawl";

export class Dependencies {
  readonly #loans = new Map<string, Kind>();
  /** Places outside the checkout to which installed packages link. */
  readonly #linked = new Set<string>();

  constructor(
    private readonly root: string,
    files: ReadonlyMap<string, unknown>,
    granted: readonly string[],
    private readonly mounted: boolean,
  ) {
    const folders = foldersOf(files.keys());
    const isLeftOut = (file: string): boolean => !files.has(file) && !folders.has(file);
    const yarnFolders = [...files.keys()]
      .filter((file) => path.basename(file) === "package.json")
      .map((file) => path.join(file, "../.yarn"));
    for (const folder of new Set(["", ...folders, ...yarnFolders])) {
      const place = path.join(root, folder);
      if (!lstat(place)?.isDirectory()) continue;
      for (const name of fs.readdirSync(place)) {
        const file = folder ? `${folder}/${name}` : name;
        const kind = isLeftOut(file) && kindOf(path.join(root, file));
        if (kind) this.#loans.set(file, kind);
      }
    }
    for (const file of siblingBuilds(root, files).filter(isLeftOut)) this.#loans.set(file, "generated");
    for (const file of granted) if (isLeftOut(file)) this.#loans.set(file, "granted");
  }

  get paths(): Set<string> {
    return new Set(this.#loans.keys());
  }

  /** The virtualenvs, outermost first. */
  get virtualenvs(): string[] {
    return [...this.#loans.keys()].filter((file) => fs.existsSync(path.join(this.root, file, "pyvenv.cfg")));
  }

  /** What a sandbox must show for the loans to work. */
  get rules(): Rule[] {
    const rules = [...this.#linked].map((place): Rule => ({ access: "read", path: place }));
    for (const [file, kind] of this.#loans) {
      if (kind !== "packages" && kind !== "installed") continue;
      const source = realLocation(path.join(this.root, file));
      rules.push({ access: "read", source, path: this.#shownAt(file, kind) });
    }
    return rules;
  }

  /** Puts the loans into a fresh checkout, wherever its tree has left room. */
  lend(dir: string): void {
    for (const [file, kind] of this.#loans) {
      const [source, target] = [realLocation(path.join(this.root, file)), path.join(dir, file)];
      if (!lstat(source) || !makeFolder(dir, path.dirname(file)) || lstat(target)) continue;
      if (kind === "packages") {
        this.#linkPackages(source, target, this.#shownAt(file, kind), dir);
      } else if (kind === "installed") {
        if (this.mounted) fs.mkdirSync(target);
        else fs.symlinkSync(source, target);
      } else {
        const filter = (from: string): boolean => kind === "granted" || !hasSecretName(path.basename(from));
        // With their old times, so that a build tool does not take them for up to date.
        fs.cpSync(source, target, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true, filter });
      }
    }
  }

  #shownAt(file: string, kind: Kind): string {
    if (!this.mounted) return realLocation(path.join(this.root, file));
    return path.join(this.root, kind === "packages" ? MIRROR : "", file);
  }

  #linkPackages(source: string, target: string, shownAt: string, dir: string): void {
    fs.mkdirSync(target, { recursive: true });
    for (const entry of fs.readdirSync(source, { withFileTypes: true })) {
      const { name } = entry;
      const [from, to, shown] = [path.join(source, name), path.join(target, name), path.join(shownAt, name)];
      if (PACKAGE_CACHES.test(name)) continue;
      if (entry.isDirectory() && (name === ".bin" || name.startsWith("@"))) {
        this.#linkPackages(from, to, shown, dir);
      } else if (entry.isSymbolicLink()) {
        // A link into the project must lead to the workspace's copy: that is how changed code gets tested.
        const leadsTo = path.resolve(source, fs.readlinkSync(from));
        const inside = isWithin(this.root, leadsTo);
        if (!inside && fs.existsSync(path.join(leadsTo, "package.json"))) this.#linked.add(leadsTo);
        const copy = path.join(dir, path.relative(this.root, leadsTo));
        fs.symlinkSync(inside ? path.relative(target, copy) || "." : leadsTo, to);
      } else {
        fs.symlinkSync(shown, to);
      }
    }
  }
}

/** A link is followed only to what it claims to be, or one in a downloaded project could lead to the user's keys. */
function kindOf(place: string): Kind | undefined {
  const name = path.basename(place);
  if (isFolder(place)) {
    const realName = path.basename(fs.realpathSync(place));
    if (name === "node_modules") return realName === name ? "packages" : undefined;
    const isVirtualenv = ["pyvenv.cfg", "conda-meta"].some((mark) => fs.existsSync(path.join(place, mark)));
    if (isVirtualenv || (INSTALLED.test(place) && INSTALLED.test(fs.realpathSync(place)))) return "installed";
  }
  return GENERATED.test(name) && !lstat(place)?.isSymbolicLink() ? "generated" : undefined;
}

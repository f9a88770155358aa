// Tests need some things that no snapshot has, such as installed packages. The workspace borrows them from the
// user's checkout, and never writes to them.
import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { isFolder } from "../os/files.ts";
import { isWithin, realLocation } from "../os/paths.ts";
import type { Rule } from "../os/sandbox/policy.ts";
import { containingFolders, lstat, makeFolder } from "./disk.ts";
import { hasSecretName, TEST_DATA } from "./exclusions.ts";

/** `packages` is a node_modules, and `installed` any other such folder. The rest are copied; `granted` with its keys. */
type Kind = "packages" | "installed" | "generated" | "granted";

/** How installed folders are lent: under a writable overlay, as read-only mounts, or by links alone. */
type LendingMode = "layer" | "mount" | "link";

const GENERATED =
  /^(_?version\.py|(__)?generated(__)?|gen|\.pnp\.(cjs|loader\.mjs|data\.json)|install-state\.gz|package-lock\.json|pnpm-lock\.yaml|(Cargo|yarn|uv|poetry)\.lock|go\.work(\.sum)?|\.python-version)$|(\.(egg-info|so|dylib|node|pb\.go)|_pb2(_grpc)?\.pyi?|[._](gen|generated)\.(go|rs|py|[jt]sx?))$/;
const INSTALLED = /\/(vendor|\.tox|\.nox|\.yarn\/(cache|unplugged))$/;
const PACKAGE_CACHES = /^\.(cache|tmp|vite|vite-temp|vitest|pawl)$/;
/** Under the root's node_modules, so that a package which looks upwards finds the workspace's own packages. */
const MIRROR = "node_modules/.pawl";

export class Dependencies {
  readonly #lent = new Map<string, Kind>();
  /** Folders outside the checkout to which installed packages link. */
  readonly #linked: string[] = [];
  /** The installer's folder, and the places that it may fill though the user has none there. */
  #install?: { dir: string; layers: string[] };

  constructor(
    private readonly root: string,
    files: ReadonlyMap<string, unknown>,
    granted: readonly string[],
    readonly mode: LendingMode,
  ) {
    const folders = containingFolders(files.keys());
    const isLeftOut = (file: string): boolean => !files.has(file) && !folders.has(file);
    for (const folder of new Set(["", ...folders, ...besideManifests([...files.keys()], ".yarn")])) {
      if (!lstat(path.join(root, folder))?.isDirectory()) continue;
      for (const file of fs.readdirSync(path.join(root, folder)).map((name) => path.join(folder, name))) {
        const kind = isLeftOut(file) && classify(path.join(root, file));
        if (kind) this.#lent.set(file, kind);
        if (kind === "packages") this.#linked.push(...linkedPackages(path.join(root, file), root));
      }
    }
    for (const file of granted) if (isLeftOut(file)) this.#lent.set(file, "granted");
  }

  get paths(): Set<string> {
    return new Set(this.#lent.keys());
  }

  /** Outermost first. */
  get virtualenvs(): string[] {
    return [...this.paths].filter((file) => fs.existsSync(path.join(this.root, file, "pyvenv.cfg")));
  }

  /** Whether compiled extensions are lent, which a change to their source makes stale. */
  get hasBinaries(): boolean {
    return [...this.paths].some((file) => /\.(so|dylib|node)$/.test(file));
  }

  /** Changes when the user installs packages or generates files. */
  get stamp(): string {
    return [...this.paths].map((file) => `${file} ${lstat(path.join(this.root, file))?.mtimeMs}`).join();
  }

  /** What a sandbox must show. */
  get rules(): Rule[] {
    const access = this.mode === "layer" ? "layer" : "read";
    const folders = [...this.#lent].filter(([, kind]) => kind === "packages" || kind === "installed");
    const empty = this.#install?.layers.filter((place) => !this.#lent.has(path.relative(this.root, place))) ?? [];
    return [
      ...this.#linked.map((place): Rule => ({ access: "read", path: place })),
      ...folders.map(([file, kind]): Rule => ({ access, source: this.#source(file), path: this.#shownAt(file, kind) })),
      ...empty.map((place): Rule => ({ access, path: place })),
    ];
  }

  /** Adds the copies and links to a fresh checkout, wherever it has no file of that name. */
  lend(dir: string): void {
    for (const [file, kind] of this.#lent) {
      const [source, target] = [this.#source(file), path.join(dir, file)];
      if (!lstat(source) || !makeFolder(dir, path.dirname(file))) continue;
      if (kind === "generated" || kind === "granted") {
        // Yarn's installer rewrites its loader.
        const updated = this.#install && /\.pnp\.|install-state/.test(file) && path.join(this.#install.dir, file);
        const filter = (from: string, to: string): boolean =>
          (kind === "granted" || !hasSecretName(path.basename(from))) &&
          (!lstat(to) || (isFolder(from) && !!lstat(to)?.isDirectory()));
        // With their old times, so that a build tool does not take them for up to date.
        const options = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true, filter };
        fs.cpSync(updated && lstat(updated)?.isFile() ? updated : source, target, options);
      } else if (lstat(target)) continue;
      else if (kind === "packages" && this.mode !== "layer")
        this.#linkPackages(source, target, this.#shownAt(file, kind), dir);
      else if (this.mode === "link") fs.symlinkSync(source, target);
      else fs.mkdirSync(target);
    }
  }

  /** Lends to the installer's folder `dir`, with the project's own registry settings, which no other site sees. */
  prepareInstall(dir: string, files: readonly string[]): void {
    this.lend(dir);
    for (const file of [".npmrc", ".yarnrc.yml"].flatMap((name) => besideManifests(files, name))) {
      if (lstat(path.join(this.root, file))?.isFile())
        fs.copyFileSync(path.join(this.root, file), path.join(dir, file));
    }
    const hasPython = files.some((file) => /(pyproject\.toml|requirements.*\.txt)$/.test(file));
    const inProject = [...besideManifests(files, "node_modules"), ...besideManifests(files, ".venv", "uv.lock")];
    const layers = inProject.map((file) => path.join(this.root, file));
    this.#install = { dir, layers: hasPython ? [...layers, realLocation(path.join(homedir(), ".local/lib"))] : layers };
  }

  forgetInstall(): void {
    this.#install = undefined;
  }

  #source(file: string): string {
    return realLocation(path.join(this.root, file));
  }

  #shownAt(file: string, kind: Kind): string {
    if (this.mode === "link") return this.#source(file);
    return path.join(this.root, kind === "packages" && this.mode === "mount" ? MIRROR : "", file);
  }

  /** Without a layer, node_modules is a writable folder of links to read-only packages, so that tools can cache there. */
  #linkPackages(source: string, target: string, shownAt: string, dir: string): void {
    fs.mkdirSync(target, { recursive: true });
    for (const entry of fs.readdirSync(source, { withFileTypes: true })) {
      const { name } = entry;
      const [from, to, shown] = [path.join(source, name), path.join(target, name), path.join(shownAt, name)];
      if (PACKAGE_CACHES.test(name)) continue;
      if (entry.isDirectory() && (name === ".bin" || name.startsWith("@"))) {
        this.#linkPackages(from, to, shown, dir);
      } else if (entry.isSymbolicLink()) {
        // A link into the project must lead to the workspace's copy, or the changed code would not be tested.
        const leadsTo = path.resolve(source, fs.readlinkSync(from));
        const copy = path.join(dir, path.relative(this.root, leadsTo));
        fs.symlinkSync(isWithin(this.root, leadsTo) ? path.relative(target, copy) || "." : leadsTo, to);
      } else {
        fs.symlinkSync(shown, to);
      }
    }
  }
}

/** The path `name` in each folder that has a manifest. */
function besideManifests(files: readonly string[], name: string, manifest = "package.json"): string[] {
  const manifests = files.filter((file) => path.basename(file) === manifest && !TEST_DATA.test(file));
  return manifests.map((file) => path.join(file, "..", name));
}

/** The packages outside `root` that `npm link` or a `file:` dependency put into this node_modules. */
function linkedPackages(folder: string, root: string): string[] {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const place = path.join(folder, entry.name);
    if (!entry.isSymbolicLink())
      return entry.isDirectory() && entry.name.startsWith("@") ? linkedPackages(place, root) : [];
    const target = path.resolve(folder, fs.readlinkSync(place));
    return !isWithin(root, target) && fs.existsSync(`${target}/package.json`) ? target : [];
  });
}

/** A link is followed only to what its name claims, or one in a downloaded project could lead to the user's keys. */
function classify(place: string): Kind | undefined {
  const name = path.basename(place);
  if (isFolder(place)) {
    const real = fs.realpathSync(place);
    if (name === "node_modules") return path.basename(real) === name ? "packages" : undefined;
    const isVirtualenv = ["pyvenv.cfg", "conda-meta"].some((mark) => fs.existsSync(path.join(place, mark)));
    if (isVirtualenv || (INSTALLED.test(place) && INSTALLED.test(real))) return "installed";
  }
  return GENERATED.test(name) && !lstat(place)?.isSymbolicLink() ? "generated" : undefined;
}

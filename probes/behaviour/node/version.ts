// Loads one version of the project. Every file becomes CommonJS, so that several versions can share a process.
import fs from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import vm from "node:vm";
import { type Transform, transform } from "sucrase";
import { whileLoading } from "./guard.ts";

const EXTENSIONS = [".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json"];
const BUILD_FOLDER = /\/(dist|build|lib|out|distribution)(\/(esm?|cjs))?(?=\/|$)/;
const MODULE_SCOPE = ["exports", "require", "module", "__filename", "__dirname", "__importMeta"];
const MODULE_SYNTAX = /^\s*(import[\s{*"']|export[\s{*])|\bimport\s*[(.]/m;

type Loaded = { exports: unknown };
/** Lets the caller decide what a file gets for an import. `file` is undefined for a dependency. */
export type ImportHook = (request: { from: string; specifier: string; file?: string }, load: () => unknown) => unknown;

const compiled = new Map<string, (...scope: unknown[]) => void>();
/** The lines of each version of each file that has run. */
export const runningText = new Map<string, string[][]>();

export class Version {
  readonly #modules = new Map<string, Loaded>();

  /** `texts` stand in for the files on disk, by absolute path. Null means that the file does not exist. */
  constructor(
    private readonly texts: ReadonlyMap<string, string | null>,
    private readonly onImport: ImportHook = (_, load) => load(),
  ) {}

  has(file: string): boolean {
    return this.texts.has(file) ? this.texts.get(file) !== null : this.isLoaded(file) || isFile(file);
  }

  isLoaded(file: string): boolean {
    return this.#modules.has(file);
  }

  load(file: string): unknown {
    const known = this.#modules.get(file);
    if (known) return known.exports;
    const module: Loaded = { exports: {} };
    this.#modules.set(file, module);
    try {
      whileLoading(() => this.#evaluate(file, module));
    } catch (error) {
      this.#modules.delete(file);
      throw error;
    }
    return module.exports;
  }

  /** What `from` gets when it imports `specifier`. */
  import(specifier: string, from: string): unknown {
    const file = whileLoading(() => this.#resolve(specifier, from));
    const load = (): unknown => (file ? this.load(file) : whileLoading(() => loadDependency(specifier, from)));
    return this.onImport({ from, specifier, file }, load);
  }

  #evaluate(file: string, module: Loaded): void {
    const text = (this.texts.get(file) ?? fs.readFileSync(file, "utf8")).replace(/^\uFEFF/, "");
    if (file.endsWith(".json")) {
      module.exports = JSON.parse(text);
      return;
    }
    const require = Object.assign((specifier: string) => this.import(specifier, file), {
      resolve: createRequire(file).resolve,
      cache: {},
    });
    const meta = { url: pathToFileURL(file).href, filename: file, dirname: path.dirname(file), env: {} };
    compile(file, text).call(module.exports, module.exports, require, module, file, meta.dirname, meta);
  }

  /** The project's own file that `specifier` means, as a bundler would find it. */
  #resolve(specifier: string, from: string): string | undefined {
    if (isBuiltin(specifier)) return undefined;
    const named = specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier;
    const places = /^[./]/.test(named) ? [path.resolve(path.dirname(from), named)] : aliases(named, from);
    for (const place of places.flatMap((place) => [place, ...entryPoints(place)])) {
      // A build may be stale or missing, and it is the source that changed.
      const source = this.#withExtension(inProject(place, (inner) => inner.replace(BUILD_FOLDER, "/src")));
      const own = this.#withExtension(place);
      const file = own && (this.texts.has(own) || BUILD_FOLDER.test(path.dirname(from))) ? own : (source ?? own);
      if (file && !file.includes("/node_modules/")) return file;
    }
    return undefined;
  }

  #withExtension(place: string): string | undefined {
    const stems = [place, place.replace(/\.[cm]?jsx?$/, ""), `${place}/index`];
    const files = [place, ...stems.flatMap((stem) => EXTENSIONS.map((extension) => stem + extension))];
    return files.find((file) => EXTENSIONS.includes(path.extname(file)) && this.has(file));
  }
}

function compile(file: string, text: string): (...scope: unknown[]) => void {
  const key = `${file}\0${text}`;
  const known = compiled.get(key);
  if (known) return known;
  const transforms: Transform[] = /\.[cm]?ts$/.test(file)
    ? ["typescript", "imports"]
    : [file.endsWith(".tsx") ? "typescript" : "flow", "jsx", "imports"];
  const isPlain = /\.c?js$/.test(file) && !MODULE_SYNTAX.test(text);
  const options = { transforms, disableESTransforms: true, production: true, jsxRuntime: "automatic" as const };
  const code = (isPlain ? text : transform(text, options).code)
    .replace(/^("use strict";)?#!/, "$1//")
    .replaceAll("import.meta", "__importMeta");
  runningText.set(file, [...(runningText.get(file) ?? []), code.split("\n")]);
  // A module may declare its own `require` or `__dirname`, so those live one function further out.
  const wrapped = `(function (${MODULE_SCOPE}) { (function () {${code}\n}).call(this) })`;
  const run = vm.runInThisContext(wrapped, { filename: file });
  compiled.set(key, run);
  return run;
}

function loadDependency(specifier: string, from: string): unknown {
  const require = createRequire(from);
  try {
    return require(specifier);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_PACKAGE_PATH_NOT_EXPORTED") throw error;
    // The package offers itself only to `import`.
    const folder = require.resolve.paths(specifier)?.find((folder) => isFile(`${folder}/${specifier}/package.json`));
    return require(entryPoints(`${folder}/${specifier}`)[0] ?? specifier);
  }
}

/** Where a bare name may point in the project: tsconfig paths, `#imports`, its own name, a linked workspace. */
function aliases(specifier: string, from: string): string[] {
  const places: string[] = [];
  for (let folder = path.dirname(from); folder.startsWith(process.cwd()); folder = path.dirname(folder)) {
    const { baseUrl, paths } = readConfig(`${folder}/tsconfig.json`).compilerOptions ?? {};
    const { name, imports } = readConfig(`${folder}/package.json`);
    const own = name && { [name]: ".", [`${name}/*`]: ["*", "src/*"] };
    const linked = `${folder}/node_modules/${specifier}`;
    places.push(
      ...mapped(specifier, paths).map((place) => path.resolve(folder, baseUrl ?? ".", place)),
      ...mapped(specifier, { ...imports, ...own, "@/*": "src/*", "~/*": "src/*" }).map((to) =>
        path.resolve(folder, to),
      ),
      ...(fs.existsSync(linked)
        ? [fs.realpathSync(linked)]
        : baseUrl
          ? [path.resolve(folder, baseUrl, specifier)]
          : []),
    );
    if (folder === "/") break;
  }
  return places;
}

/** Looks a name up in a table of patterns such as `"@app/*": ["src/*"]`. */
function mapped(specifier: string, table: object = {}): string[] {
  return Object.entries(table).flatMap(([pattern, targets]) => {
    const [prefix = "", suffix] = pattern.split("*");
    const matches =
      suffix === undefined ? specifier === prefix : specifier.startsWith(prefix) && specifier.endsWith(suffix);
    const middle = specifier.slice(prefix.length, specifier.length - (suffix?.length ?? 0));
    return matches ? filesIn(targets).map((target) => target.replace("*", middle)) : [];
  });
}

function entryPoints(folder: string): string[] {
  const { exports, main, module } = readConfig(`${folder}/package.json`);
  return filesIn([exports?.["."] ?? exports, main, module]).map((file) => path.resolve(folder, file));
}

function filesIn(target: unknown): string[] {
  if (typeof target === "string") return /\.d\.[cm]?ts$/.test(target) ? [] : [target];
  return target ? Object.values(target).flatMap(filesIn) : [];
}

interface Config {
  name?: string;
  main?: string;
  module?: string;
  imports?: object;
  exports?: Record<string, unknown>;
  compilerOptions?: { baseUrl?: string; paths?: object };
}

function readConfig(file: string): Config {
  try {
    // tsconfig.json may have comments and trailing commas.
    return isFile(file) ? vm.runInThisContext(`(${fs.readFileSync(file, "utf8")}\n)`) : {};
  } catch {
    return {};
  }
}

function inProject(file: string, rewrite: (inner: string) => string): string {
  const root = process.cwd();
  return file.startsWith(`${root}/`) ? root + rewrite(file.slice(root.length)) : file;
}

function isFile(file: string): boolean {
  try {
    return whileLoading(() => fs.statSync(file, { throwIfNoEntry: false })?.isFile() ?? false);
  } catch {
    // A folder in the path is a file.
    return false;
  }
}

// Caches the bundle's bytecode. Compiling takes a fifth of a short run, and Node 20 has no compile cache.
import { createRequire } from "node:module";

const require: NodeJS.Require = createRequire(import.meta.url);
// `import` of a built-in module would also load its lazy exports, such as fs.promises.
const fs: typeof import("node:fs") = require("node:fs");
const path: typeof import("node:path") = require("node:path");
const { Script }: typeof import("node:vm") = require("node:vm");

/**
 * Loads a script that scripts/build.mjs wrote. The cache lies beside the script, so that only someone who could change
 * the script can change the cache.
 */
export function loadScript<Exports>(filename: string): Exports {
  const source = fs.readFileSync(filename, "utf8");
  const cacheFile = `${filename}.${process.version}-${process.arch}.cache`;
  const cachedData =
    ignoringErrors(() => fs.readFileSync(cacheFile)) ?? ignoringErrors(() => makeCache(source, filename, cacheFile));
  const module = { exports: {} as Exports };
  const run = new Script(source, { filename, cachedData }).runInThisContext();
  run(module, require, (specifier: string) => import(specifier), import.meta.url);
  return module.exports;
}

function makeCache(source: string, filename: string, cacheFile: string): Buffer {
  fs.accessSync(path.dirname(cacheFile), fs.constants.W_OK);
  const { setFlagsFromString }: typeof import("node:v8") = require("node:v8");
  // V8 would otherwise compile, and so cache, a function only once it is called.
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  setFlagsFromString("--lazy");
  const bytes = script.createCachedData();
  const partial = `${cacheFile}.${process.pid}`;
  try {
    fs.writeFileSync(partial, bytes, { flush: true });
    fs.renameSync(partial, cacheFile);
  } finally {
    fs.rmSync(partial, { force: true });
  }
  return bytes;
}

/** With no cache, Pawl only starts more slowly. */
function ignoringErrors(work: () => Buffer): Buffer | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

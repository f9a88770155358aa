// Bundles the CLI as one script, which src/cli/script.ts runs from V8's cache of its bytecode.
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = process.argv[2] ?? "dist";
const native = ["tree-sitter", "tree-sitter-*", "@vscode/ripgrep", "@lancedb/*", "apache-arrow", "@temporalio/*"];
// Every command pays for the bundle's size, and few need these.
const bulky = ["@modelcontextprotocol/*", "hono", "@hono/*", "prom-client"];
const common = { outdir, bundle: true, external: [...native, ...bulky], logLevel: "warning" };
const forNode = { ...common, platform: "node", target: "node20" };

rmSync(outdir, { recursive: true, force: true });
const [{ outputFiles }] = await Promise.all([
  build({
    ...forNode,
    entryPoints: ["src/cli/cli.ts"],
    format: "cjs",
    write: false,
    mainFields: ["module", "main"],
    minifyWhitespace: true,
    minifySyntax: true,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "moduleUrl" },
    banner: { js: '(function (module, require, importModule, moduleUrl) { "use strict";' },
    footer: { js: "})" },
  }),
  build({ ...forNode, entryPoints: { pawl: "src/cli/main.ts" }, format: "esm" }),
  // Temporal runs a workflow in a sandbox without Node's modules, so it is a bundle of its own.
  build({ ...common, entryPoints: ["src/features/goal/temporal/workflow.ts"], format: "esm" }),
]);

// A cached script has no import() of its own, and the require() that esbuild puts there cannot load every ES module.
const parts = outputFiles[0].text.split("()=>__toESM(require(");
if (parts.length === 1) throw new Error("esbuild no longer writes import() as this script expects.");
writeFileSync(`${outdir}/cli.cjs`, parts.join("()=>Promise.resolve(importModule("));

// The first start makes the cache, which an install that is read-only to its users could not do later.
execFileSync(process.execPath, [`${outdir}/pawl.js`, "--help"]);

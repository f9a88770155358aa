// Bundles the CLI. Bundled dependencies load several times faster, and each `import()` stays a lazy chunk.
import { rmSync } from "node:fs";
import { build } from "esbuild";

const outdir = process.argv[2] ?? "dist";
const native = ["tree-sitter", "tree-sitter-*", "@vscode/ripgrep", "@lancedb/*", "apache-arrow", "@temporalio/*"];

rmSync(outdir, { recursive: true, force: true });
await build({
  entryPoints: { pawl: "src/surfaces/main.ts" },
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  minifyWhitespace: true,
  minifySyntax: true,
  external: native,
  // Bundled CommonJS dependencies still call require().
  banner: { js: 'import { createRequire as $require } from "node:module"; const require = $require(import.meta.url);' },
  logLevel: "warning",
});
// Temporal runs a workflow in a sandbox without Node's modules, so it is a bundle of its own.
await build({
  entryPoints: ["src/flows/goal/temporal/workflow.ts"],
  outdir,
  bundle: true,
  format: "esm",
  external: native,
  logLevel: "warning",
});

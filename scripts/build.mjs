// Bundles the CLI as one script, which src/cli/script.ts runs from V8's cache of its bytecode.
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = process.argv[2] ?? "dist";
const { dependencies, devDependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
// A package is either installed or bundled. Those in `dependencies` are native, or large and seldom needed.
const external = Object.keys({ ...dependencies, ...peerDependencies });
const common = { outdir, bundle: true, external, logLevel: "warning" };
const forNode = { ...common, platform: "node", target: "node20" };

rmSync(outdir, { recursive: true, force: true });
const [{ outputFiles, metafile }, probe] = await Promise.all([
  build({
    ...forNode,
    entryPoints: ["src/cli/cli.ts"],
    format: "cjs",
    write: false,
    metafile: true,
    mainFields: ["module", "main"],
    minifyWhitespace: true,
    minifySyntax: true,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "moduleUrl", __filename: "moduleUrl" },
    banner: { js: '(function (module, require, importModule, moduleUrl) { "use strict";' },
    footer: { js: "})" },
  }),
  // One file, as it is copied into the sandbox and run by the project's own Node.
  build({
    ...forNode,
    entryPoints: { "behaviour-probe": "probes/behaviour/node/main.ts" },
    outExtension: { ".js": ".cjs" },
    mainFields: ["module", "main"],
    metafile: true,
  }),
  build({ ...forNode, entryPoints: { pawl: "src/cli/main.ts" }, format: "esm" }),
  // Temporal runs a workflow in a sandbox without Node's modules, so it is a bundle of its own.
  build({ ...common, entryPoints: ["src/features/goal/temporal/workflow.ts"], format: "esm" }),
]);

// A cached script has no import() of its own, and the require() that esbuild puts there cannot load every ES module.
const parts = outputFiles[0].text.split("()=>__toESM(require(");
if (parts.length === 1) throw new Error("esbuild no longer writes import() as this script expects.");
writeFileSync(`${outdir}/cli.cjs`, parts.join("()=>Promise.resolve(importModule("));

const grammars = Object.keys(devDependencies).filter((name) => name.includes("tree-sitter"));
const folders = grammars.map((name) => `node_modules/${name}`);
const filesIn = (folder, pattern) => readdirSync(folder).filter((name) => pattern.test(name));
for (const folder of folders)
  for (const name of filesIn(folder, /\.wasm$|^web-tree-sitter\.cjs$/))
    cpSync(`${folder}/${name}`, `${outdir}/grammars/${name}`);

const bundled = Object.keys({ ...metafile.inputs, ...probe.metafile.inputs }).flatMap(
  (file) => file.match(/^[\w./@-]*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const licenses = [...new Set([...folders, ...bundled])].flatMap((folder) =>
  filesIn(folder, /^(licen[cs]e|notice)/i).map(
    (name) => `# ${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${name}`, "utf8")}`,
  ),
);
writeFileSync(`${outdir}/THIRD-PARTY-LICENSES.txt`, licenses.join("\n\n"));

// The first start makes the cache, which an install that is read-only to its users could not do later.
execFileSync(process.execPath, [`${outdir}/pawl.js`, "--help"]);

// Runs bench/<name>.ts, which Node 20 cannot load unbundled.
import { existsSync, readdirSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const [name] = process.argv.splice(2, 1);
if (!existsSync(`bench/${name}.ts`)) {
  const names = readdirSync("bench").flatMap((file) => file.match(/^(.+)\.ts$/)?.[1] ?? []);
  console.error(`Usage: npm run bench -- <${names.join("|")}> [arguments]`);
  process.exit(2);
}
const outfile = `.bench/${name}.mjs`;
await build({
  entryPoints: [`bench/${name}.ts`],
  outfile,
  bundle: true,
  packages: "external",
  format: "esm",
  platform: "node",
});
await import(pathToFileURL(outfile).href);

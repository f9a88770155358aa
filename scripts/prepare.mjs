// Builds Pawl when npm installs it from its source.
import { existsSync } from "node:fs";

// Given --global, npm installs none of the tools that a build needs, and links a git URL's temporary clone into place.
if (process.env.npm_config_global === "true" && !existsSync("node_modules/esbuild")) {
  console.error("npm cannot build Pawl during a global install. Pack it first:");
  console.error('  npm install --global "./$(npm pack --silent <git URL>)"');
  console.error("In a clone, run `npm ci` and leave out the URL.");
  process.exit(1);
}
await import("./build.mjs");

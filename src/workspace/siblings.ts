import fs from "node:fs";
import path from "node:path";
import { lstat } from "./disk.ts";

const OUTPUTS = ["dist", "build", "lib", "out", "esm", "cjs", "types"];

type Manifest = Record<string, unknown>;

/** The built folders through which a package of a monorepo is imported: by a sibling, or by an installed package. */
export function siblingBuilds(root: string, files: ReadonlyMap<string, unknown>): string[] {
  const folders = [...files.keys()]
    .filter((file) => path.basename(file) === "package.json")
    .map((file) => path.dirname(file));
  if (folders.length < 2) return [];
  const packages = folders.map((folder) => ({ folder, manifest: manifestIn(path.join(root, folder)) }));
  const bySiblings = neededBy(
    packages.map(({ manifest }) => manifest),
    ["devDependencies"],
  );
  let byInstalled: Set<string> | undefined;
  return packages.flatMap(({ folder, manifest: { name, main, module, types, exports, bin } }) => {
    const entries = JSON.stringify([main, module, types, exports, bin]);
    const builds = OUTPUTS.filter((output) => new RegExp(`"(\\./)?${output}[/"]`).test(entries))
      .map((output) => `${folder}/${output}`)
      .filter((output) => lstat(path.join(root, output))?.isDirectory());
    // The root package's own tests must not meet its old code.
    if (folder === "." || builds.length === 0) return [];
    if (bySiblings.has(String(name))) return builds;
    // Only a package that is linked among the installed ones can be found by them.
    if (!fs.existsSync(path.join(root, "node_modules", String(name)))) return [];
    byInstalled ??= neededBy(installedIn(path.join(root, "node_modules")).map(manifestIn));
    return byInstalled.has(String(name)) ? builds : [];
  });
}

function neededBy(manifests: Manifest[], moreFields: string[] = []): Set<string> {
  const fields = ["dependencies", "peerDependencies", ...moreFields];
  return new Set(
    manifests.flatMap((manifest) =>
      fields.flatMap((field) => Object.keys(manifest[field] ?? {})).filter((other) => other !== manifest.name),
    ),
  );
}

function installedIn(folder: string): string[] {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const place = path.join(folder, entry.name);
    return !entry.isDirectory() ? [] : entry.name.startsWith("@") ? installedIn(place) : place;
  });
}

function manifestIn(folder: string): Manifest {
  const file = path.join(folder, "package.json");
  try {
    return (lstat(file)?.isFile() && JSON.parse(new TextDecoder().decode(fs.readFileSync(file)))) || {};
  } catch {
    // Projects keep broken manifests as test data.
    return {};
  }
}

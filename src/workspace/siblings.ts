import fs from "node:fs";
import path from "node:path";
import { lstat } from "./disk.ts";

const OUTPUTS = ["dist", "build", "lib", "out", "esm", "cjs", "types"];

type Manifest = Record<string, unknown>;

/** The built folders through which one package of a monorepo imports another. */
export function siblingBuilds(root: string, files: ReadonlyMap<string, unknown>): string[] {
  const manifests = [...files.keys()].filter((file) => path.basename(file) === "package.json");
  if (manifests.length < 2) return [];
  const packages = manifests.map((file) => ({ folder: path.dirname(file), manifest: read(path.join(root, file)) }));
  const needed = new Set(
    packages.flatMap(({ manifest: { name, dependencies, devDependencies, peerDependencies } }) =>
      Object.keys(Object.assign({}, dependencies, devDependencies, peerDependencies)).filter((other) => other !== name),
    ),
  );
  return packages.flatMap(({ folder, manifest: { name, main, module, types, exports, bin } }) => {
    // The root package's own tests must not meet its old code.
    if (folder === "." || !needed.has(String(name))) return [];
    const entries = JSON.stringify([main, module, types, exports, bin]);
    return OUTPUTS.filter((output) => new RegExp(`"(\\./)?${output}[/"]`).test(entries))
      .map((output) => `${folder}/${output}`)
      .filter((output) => lstat(path.join(root, output))?.isDirectory());
  });
}

function read(file: string): Manifest {
  try {
    return (lstat(file)?.isFile() && JSON.parse(new TextDecoder().decode(fs.readFileSync(file)))) || {};
  } catch {
    // Projects keep broken manifests as test data.
    return {};
  }
}

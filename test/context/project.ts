import path from "node:path";
import { openRepository } from "../../src/workspace/repository.ts";
import { openStore } from "../../src/workspace/store.ts";
import { folder, never } from "../support/folders.ts";

/** The options of `openIndex` for a real store of these files. `reads` has the blobs of each read from it. */
export async function project(files, prepare = (_dir) => {}) {
  const [dir, state] = [folder(files), folder()];
  prepare(dir);
  const store = await openStore({ ...(await openRepository(dir)), stateDir: state });
  const reads = [];
  const trees = {
    entries: (tree) => store.entries(tree),
    readBlobs: (blobs) => {
      reads.push(blobs);
      return store.readBlobs(blobs);
    },
  };
  return { store, reads, trees, tree: await store.snapshot(), cacheDir: path.join(state, "index"), signal: never };
}

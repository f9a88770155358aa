// Builds a tree in the workspace. A step's outputs are stored under a digest of its inputs, so it never runs twice.
import path from "node:path";
import { sha256 } from "../core/digest.ts";
import type { CommandResult } from "../core/site.ts";
import type { TreeEntry, TreeId } from "../core/trees.ts";
import { readText, writeWhole } from "../os/files.ts";
import type { BuildStep } from "./build-steps.ts";
import { type BlobSource, EMPTY_TREE } from "./objects.ts";
import type { Store } from "./store.ts";

export type Outputs = ReadonlyMap<string, TreeEntry>;

export interface Build {
  outputs: Outputs;
  /** The steps that failed, with a digest of their inputs. */
  failures: (CommandResult & { step: BuildStep; inputs: string })[];
}

/** Runs a step on the tree plus earlier outputs. `isComplete` is false if it also wrote to installed packages. */
export type RunStep = (
  step: BuildStep,
  outputs: Outputs,
) => Promise<CommandResult & { written: Map<string, BlobSource>; isComplete: boolean }>;

const TEST_FILE = /(^|\/)(__)?(tests?|specs?)(__)?\/|[._-](test|spec)\.[^/]+$/;

export class Builder {
  /** A failure may be a passing one, so it is not stored for later runs. */
  readonly #failed = new Map<string, { outputs: TreeId; failure: Build["failures"][number] }>();

  constructor(
    private readonly store: Store,
    readonly steps: readonly BuildStep[],
  ) {}

  /** `environment` stands for all else that a build depends on, such as the installed packages. */
  async build(tree: TreeId, environment: string, run: RunStep): Promise<Build> {
    const { store } = this;
    const [outputs, failures] = [new Map<string, TreeEntry>(), [] as Build["failures"]];
    for (const step of this.steps) {
      const entries = (await store.entries(tree)).filter((entry) => step.isInput(entry.path));
      const cacheFile = (inputs: TreeEntry[]): string =>
        path.join(store.cacheDir, "builds", sha256(JSON.stringify([step.command, step.cwd, environment, inputs])));
      const [withTests, withoutTests] = [
        cacheFile(entries),
        cacheFile(entries.filter(({ path }) => !TEST_FILE.test(path))),
      ];
      let built = readText(withTests) || readText(`${withoutTests}.source`) || this.#failed.get(withTests)?.outputs;
      if (!built) {
        const { written, isComplete, ...result } = await run(step, outputs);
        built = await store.write(EMPTY_TREE, written);
        // Tests are inputs only of a build that has some among its outputs.
        const readsTests = step.isCustom || [...written.keys()].some((file) => TEST_FILE.test(file));
        if (result.code !== 0)
          this.#failed.set(withTests, { outputs: built, failure: { ...result, step, inputs: withoutTests } });
        else if (isComplete) writeWhole(readsTests ? withTests : `${withoutTests}.source`, built);
      }
      for (const entry of await store.entries(built)) outputs.set(entry.path, entry);
      failures.push(...[this.#failed.get(withTests)?.failure ?? []].flat());
    }
    return { outputs, failures };
  }
}

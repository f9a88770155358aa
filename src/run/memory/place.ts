import path from "node:path";
import type { TreeId } from "../../core/trees.ts";
import type { Project } from "../project.ts";

export const memoryDir = ({ repository }: Project): string => path.join(repository.stateDir, "memory");

export async function blobsOf({ store }: Project, tree: TreeId): Promise<Map<string, string>> {
  return new Map((await store.entries(tree)).map(({ path, blob }) => [path, blob]));
}

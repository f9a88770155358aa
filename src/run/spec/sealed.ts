// No run can write an approval: it is taken out of every tree that an author hands in, so that neither
// `pawl apply` nor a run that died can bring one in.
import { listed } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { RunContext } from "../record.ts";

export const APPROVALS = ".pawl/approvals";

/** Also a file or link in the place of their folder, and in any case: some disks ignore it. */
export function isApprovalPath(file: string): boolean {
  return /(^|\/)\.pawl(\/approvals(\/|$)|$)/iu.test(file);
}

export async function withoutApprovals({ store, emit }: RunContext, start: TreeId, tree: TreeId): Promise<TreeId> {
  const forged = (await store.changes(start, tree)).filter(({ path }) => isApprovalPath(path));
  if (forged.length === 0) return tree;
  const paths = listed(forged.map(({ path }) => path));
  emit({ type: "warning", text: `No run may write an approval, so its change to ${paths} was dropped.` });
  return store.withEdits(tree, new Map(forged.map(({ path, before }) => [path, before])));
}

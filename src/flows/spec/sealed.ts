// No run can write an approval: it is taken out of every tree that a run's workspace yields, so that neither
// `pawl apply` nor a run that died can bring one in.
import { listed } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Run } from "../record.ts";
import { type Station, Stations } from "../run/stations.ts";

export const APPROVALS = ".pawl/approvals";

/** Also a file or link in the place of their folder, and in any case: some disks ignore it. */
export function isApprovalPath(file: string): boolean {
  return /(^|\/)\.pawl(\/approvals(\/|$)|$)/iu.test(file);
}

export class SealedStations extends Stations {
  constructor(
    private readonly owner: Run,
    private readonly base: TreeId,
  ) {
    super(owner, base);
  }

  override async open(signal?: AbortSignal): Promise<Station> {
    const station = await super.open(signal);
    const capture = async (): Promise<TreeId> => this.#seal(await station.workspace.capture());
    return { ...station, workspace: { ...station.workspace, capture } };
  }

  async #seal(tree: TreeId): Promise<TreeId> {
    const { store, emit } = this.owner;
    const forged = (await store.changes(this.base, tree)).filter(({ path }) => isApprovalPath(path));
    if (forged.length === 0) return tree;
    const paths = listed(forged.map(({ path }) => path));
    emit({ type: "warning", text: `No run may write an approval, so its change to ${paths} was dropped.` });
    return store.withEdits(tree, new Map(forged.map(({ path, before }) => [path, before])));
  }
}

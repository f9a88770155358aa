import path from "node:path";
import { Declined, explain } from "../../core/errors.ts";
import { listed, shellQuote } from "../../core/text.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Repository } from "../../workspace/repository.ts";
import type { Project } from "../project.ts";
import type { RunContext } from "../record.ts";
import { type Design, readDesign } from "./design.ts";
import { type Approval, approvalsOf, approvedFiles, reviewOf } from "./records.ts";

export interface SpecCheck {
  file: string;
  state: "approved" | "unapproved" | "changed" | "unreviewed";
  reason: string;
  /** The latest, whether or not it holds. */
  approval?: Approval;
}

/** The design at `file`, which is absolute or typed where the user stands. Throws `Declined` unless it is approved. */
export function requireApprovedSpec({ repository }: Pick<Project, "repository">, file: string): Design {
  const design = readDesign(repository, file);
  const { state, reason } = checkSpec(repository, design);
  if (state === "approved") return design;
  throw new Declined(reason, `Run \`pawl spec review ${shellQuote(file)}\`, and then \`pawl spec approve\`.`);
}

/** Only the latest approval counts, and only for its own bytes. */
export function checkSpec(repository: Repository, design: Design): SpecCheck {
  const { file, sha256 } = design;
  const approval = approvalsOf(repository, file).at(-1);
  const found = (state: SpecCheck["state"], words: string): SpecCheck => ({
    file,
    state,
    reason: `${file} ${words}.`,
    approval,
  });
  if (!approval) return found("unapproved", `is unapproved${reviewOf(repository, design) ? "" : " and unreviewed"}`);
  const { by, review, withoutReview } = approval;
  if (approval.sha256 !== sha256) return found("changed", `has changed since approval by ${by}`);
  if (withoutReview) return found("approved", `is approved by ${by}, without a review`);
  if (review?.sha256 === sha256 && review.verdict === "approve") return found("approved", `is approved by ${by}`);
  return found("unreviewed", "is unreviewed: its approval holds no clean review of these bytes");
}

export function checkAllSpecs(repository: Repository): SpecCheck[] {
  return approvedFiles(repository).map((file) => checkFile(repository, file));
}

/** `file` is from the root. Once it has an approval, a file that is gone or damaged fails the check like any change. */
export function checkFile(repository: Repository, file: string): SpecCheck {
  try {
    return checkSpec(repository, { ...readDesign(repository, path.join(repository.root, file)), file });
  } catch (error) {
    if (!approvedFiles(repository).includes(file)) throw error;
    return { file, state: "changed", reason: `${file} has changed since approval. ${explain(error)}` };
  }
}

/** Also a file or link in the place of their folder, and in any case: some disks ignore it. */
export function isApprovalPath(file: string): boolean {
  return /(^|\/)\.pawl(\/approvals(\/|$)|$)/iu.test(file);
}

/** No run may write an approval, so any is taken out of each tree that an author hands in, before it is stored. */
export async function dropApprovals({ store, emit }: RunContext, start: TreeId, tree: TreeId): Promise<TreeId> {
  const forged = (await store.changes(start, tree)).filter(({ path }) => isApprovalPath(path));
  if (forged.length === 0) return tree;
  const paths = listed(forged.map(({ path }) => path));
  emit({ type: "warning", text: `No run may write an approval, so its change to ${paths} was dropped.` });
  return store.withEdits(tree, new Map(forged.map(({ path, before }) => [path, before])));
}

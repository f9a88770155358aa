import type { Settings } from "../../config/layers.ts";
import { explain, PawlError } from "../../core/errors.ts";
import { listed } from "../../core/text.ts";
import type { FileChange } from "../../core/trees.ts";
import { findRun, namedRun, runDir } from "../../run/log/catalog.ts";
import { type Receipt, readReceipt, receiptFault } from "../../run/log/receipt.ts";
import { type Caller, openProject } from "../../run/project.ts";
import type { Check } from "../doctor/check.ts";
import { checkTests } from "../shared/check-tests.ts";
import { pickRun, reopen } from "./show.ts";

export interface Verification {
  id: string;
  valid: boolean;
  /** What the receipt says. */
  status?: Receipt["status"];
  checks: Check[];
}

/** Checks that a run's log, receipt and trees agree, and with `rerun`, that its tests still pass on that tree. */
export async function verifyRun(
  caller: Caller,
  name: string | undefined,
  rerun: Settings | undefined,
): Promise<Verification> {
  const id = name ? findRun(name) : (await pickRun(caller, name)).id;
  const fault = receiptFault(runDir(id));
  const checks = [toCheck("receipt", fault, "it matches the hash-chained event log")];
  const receipt = fault ? undefined : readReceipt(runDir(id));
  if (receipt?.trees) checks.push(await checkTrees(receipt, receipt.trees));
  if (receipt && rerun && checks.every(isOk)) checks.push(await rerunTests(caller, receipt, rerun));
  return { id, valid: checks.every(isOk), status: receipt?.status, checks };
}

const isOk = (check: Check): boolean => check.result === "ok";

function toCheck(name: string, fault: string | undefined, otherwise: string): Check {
  return { name, result: fault ? "fail" : "ok", detail: fault ?? otherwise };
}

async function checkTrees(receipt: Receipt, { start, end }: NonNullable<Receipt["trees"]>): Promise<Check> {
  const { store } = await reopen(namedRun(receipt.id));
  const paths = (changes: { path: string }[] = []): string => JSON.stringify(changes.map((change) => change.path));
  const compare = (changes: FileChange[]): string | undefined =>
    paths(changes) === paths(receipt.changes) ? undefined : `they differ in ${listed(changes.map(({ path }) => path))}`;
  const fault = await store.changes(start, end).then(compare, (error) => `they cannot be read: ${explain(error)}`);
  return toCheck("trees", fault, `${start.slice(0, 12)} to ${end.slice(0, 12)} is the change that was judged`);
}

async function rerunTests(caller: Caller, { id, trees, tests }: Receipt, flags: Settings): Promise<Check> {
  if (!trees || !tests)
    throw new PawlError(`Run ${id} ran no tests, so there are none to run again.`, "Leave out --rerun.");
  const { start, end } = trees;
  const { root, task: request } = namedRun(id);
  const project = await openProject({ ...caller, cwd: root }, { ...flags, test: tests.command, junit: tests.junit });
  const repository = { ...project.repository, subdir: tests.cwd };
  const context = { ...project, ...caller, repository, request };
  const verdict = await checkTests(context, start, end, tests);
  const detail = verdict?.detail ?? "they did not run";
  return toCheck("tests", verdict?.result === "pass" ? undefined : detail, detail);
}

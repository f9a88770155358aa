import fs from "node:fs";
import path from "node:path";
import type { Independence, ModelIdentity } from "../../core/chat.ts";
import { sha256 } from "../../core/digest.ts";
import { checkVersion } from "../../core/errors.ts";
import { tryJson } from "../../core/json.ts";
import type { TaskKind } from "../../core/task.ts";
import type { FileChange, TreeId } from "../../core/trees.ts";
import type { Effect, GateFinding, GateVerdict, Observations, Proof, Status } from "../../core/verdicts.ts";
import { readText, writeWhole } from "../../os/files.ts";
import type { Spending } from "./budget.ts";
import { brokenLink, damaged, type LogEntry, readLog } from "./log.ts";

const RECEIPT_VERSION = 1;

/** The result of a run's work. */
export interface RunOutcome {
  status: Status;
  reason: string;
  applied?: boolean;
  /** Why a verified change was not applied or committed as asked. */
  undelivered?: string;
  commit?: string;
  /** The branch that holds the change, or the good parts of a goal that was not verified. */
  branch?: string;
  trees?: { start: TreeId; end: TreeId };
  changes?: Pick<FileChange, "path" | "added" | "removed" | "movedFrom" | "movedTo">[];
  rounds?: number;
  gates?: (Pick<GateVerdict, "name" | "result" | "detail"> & { effect?: Effect })[];
  proof?: Proof;
  review?: { independence: Independence };
  tests?: TestRecord;
  sandbox?: string;
  /** The ids of the memory entries that the author was shown. */
  memory?: string[];
  taskKind?: TaskKind;
  /** The approved design that was built. */
  spec?: { file: string; sha256: string };
  /** The author ran out of ideas or of rounds, so a smaller task might succeed. */
  stuck?: true;
  details?: Partial<RunDetails>;
}

/** The part of a result that quotes a model or the project's code. It is stored beside the receipt, never in it. */
export interface RunDetails extends Omit<Observations, "findings"> {
  /** The author's own account of its change. */
  summary: string;
  /** Why the author stopped, if it could not go on without the user. */
  question?: string;
  findings: (GateFinding & { gate: string })[];
}

/** Enough to run the tests again. `flaky` and `targets` are test ids. */
export interface TestRecord {
  command: string;
  cwd: string;
  junit?: string;
  perTest: boolean;
  targets: string[];
  flaky: string[];
  editTests: string[];
}

/** Ties a run's verdicts to exact trees. It holds no file contents and no prompts. */
export interface Receipt extends Omit<RunOutcome, "details"> {
  version: number;
  pawl: string;
  id: string;
  kind: string;
  /** The task's SHA-256. */
  task: string;
  models: ModelUse[];
  usage: Spending;
  /** The head of the event log when this was written. */
  log: string;
}

interface ModelUse extends ModelIdentity {
  lane: string;
  /** The SHA-256 of each request. */
  prompts: string[];
  caveats: string[];
}

export const receiptFile = (dir: string): string => path.join(dir, "receipt.json");

/** Returns the receipt and the digest of its file. */
export function writeReceipt(dir: string, facts: Omit<Receipt, "version" | "models">): [Receipt, string] {
  const receipt = { version: RECEIPT_VERSION, ...facts, models: modelsIn(readLog(dir)) };
  const text = `${JSON.stringify(receipt, null, 2)}\n`;
  writeWhole(receiptFile(dir), text);
  return [receipt, sha256(text)];
}

export function readReceipt(dir: string): Receipt | undefined {
  const text = readText(receiptFile(dir));
  if (text === undefined) return undefined;
  const receipt = tryJson<Receipt>(text);
  if (!receipt) throw damaged(receiptFile(dir));
  checkVersion(receiptFile(dir), receipt.version, RECEIPT_VERSION);
  return receipt;
}

const detailsFile = (dir: string): string => path.join(dir, "details.json");

export function writeDetails(dir: string, details: Partial<RunDetails>): void {
  writeWhole(detailsFile(dir), JSON.stringify({ version: 1, details }));
}

export function readDetails(dir: string): RunDetails {
  const empty = { summary: "", differences: [], unrun: [], unchecked: [], findings: [] };
  return { ...empty, ...JSON.parse(readText(detailsFile(dir)) ?? "{}").details };
}

/** Why the receipt and the log do not match each other, if they do not. */
export function receiptFault(dir: string): string | undefined {
  const line = brokenLink(dir);
  if (line) return `the event log's chain breaks at line ${line}`;
  const ended = readLog(dir).find((entry) => entry.type === "ended");
  if (!ended || !fs.existsSync(receiptFile(dir))) return "the run has no receipt, or its log does not record one";
  if (ended.receipt !== sha256(fs.readFileSync(receiptFile(dir)))) return "the receipt was altered after the run";
  const receipt = readReceipt(dir);
  if (receipt?.id !== path.basename(dir)) return "the receipt is another run's";
  if (receipt.log !== ended.prev || receipt.status !== ended.status)
    return "the event log is not the one that the receipt names";
  return undefined;
}

function modelsIn(log: LogEntry[]): ModelUse[] {
  const uses = new Map<string, ModelUse>();
  for (const entry of log) {
    if (entry.type !== "reply") continue;
    const key = JSON.stringify([entry.lane, entry.model]);
    const use = uses.get(key) ?? { lane: entry.lane, ...entry.model, prompts: [], caveats: [] };
    use.prompts.push(entry.prompt);
    use.caveats = [...new Set([...use.caveats, ...entry.caveats])];
    uses.set(key, use);
  }
  return [...uses.values()];
}

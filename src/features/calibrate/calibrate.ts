import fs from "node:fs";
import path from "node:path";
import PQueue from "p-queue";
import { type Lane, resolveLane } from "../../config/lanes.ts";
import type { Settings } from "../../config/layers.ts";
import type { Model, ModelIdentity } from "../../core/chat.ts";
import { sha256 } from "../../core/digest.ts";
import { PawlError } from "../../core/errors.ts";
import { readText, writeWhole } from "../../os/files.ts";
import { userPath } from "../../os/paths.ts";
import {
  type CalibrationReceipt,
  corpusDigest,
  MIN_CASES_PER_LABEL,
  recordCalibration,
} from "../../review/calibration.ts";
import { blocks, type Finding } from "../../review/findings.ts";
import { promptDigest, review } from "../../review/review.ts";
import { type ModelContext, modelFor } from "../../run/lanes/model.ts";
import { type Caller, openProject, type Project, withModels } from "../../run/project.ts";
import { type CorpusPart, type ReviewCase, readCases, shippedCases } from "./cases.ts";
import { type CaseOutcome, type CaseRun, type Score, score } from "./score.ts";

interface CalibrationRequest {
  lanes: string[];
  cases?: string;
  fromHistory: boolean;
  commits: number;
  part: CorpusPart;
  yes: boolean;
}

/** One lane after another, as models that share a machine would evict each other. */
export async function calibrateLanes(
  caller: Caller,
  request: CalibrationRequest,
  flags: Settings,
): Promise<Calibration[]> {
  if (request.cases && request.fromHistory)
    throw new PawlError("--cases and --from-history name different cases.", "Give one of them.");
  const project = await withModels(await openProject(caller, flags), caller, request.yes);
  const names = request.lanes.length > 0 ? new Set(request.lanes) : ["reviewer"];
  const lanes = [...names].map((name) => resolveLane(project.config.lanes, name));
  const corpus = await loadCorpus(project, caller, request);
  const results: Calibration[] = [];
  for (const lane of lanes) results.push(await calibrate(lane, corpus, { ...project, ...caller }));
  return results;
}

async function loadCorpus(project: Project, caller: Caller, request: CalibrationRequest): Promise<Corpus> {
  const { cases, fromHistory, commits, part } = request;
  const file = fromHistory
    ? await (await import("./history.ts")).casesFromHistory(project, caller, commits)
    : cases && path.resolve(caller.cwd, cases);
  if (!file) return { cases: shippedCases(part), source: { part, digest: corpusDigest(undefined) } };
  if (fromHistory) caller.emit({ type: "note", text: `The cases are in ${file}` });
  return { cases: readCases(file), source: { file, digest: corpusDigest(file) } };
}

interface Corpus {
  cases: ReviewCase[];
  source: CalibrationReceipt["corpus"] & { part?: string };
}

export interface Calibration extends Score {
  lane: string;
  model: ModelIdentity;
  caveats: string[];
  /** Why this result does not change the reviewer's calibration status. */
  notBinding?: string;
  receipt: string;
}

/** Odd, so that both clean and buggy cases are repeated. */
const REPEAT_EVERY = 5;

/** Measures the lane's own model: a fallback would mix another's answers in. */
async function calibrate(lane: Lane, { cases, source }: Corpus, caller: Caller & ModelContext): Promise<Calibration> {
  const model = modelFor({ ...lane, fallback: [] }, caller, { emit: caller.emit });
  const { identity, slots } = await model.facts(caller.signal);
  const subject = { model: identity, prompt: promptDigest(), corpus: source };
  const basePath = userPath("state", "calibration", "runs", sha256(JSON.stringify(subject)).slice(0, 16));
  const journal = new Journal(`${basePath}.journal`);
  if (journal.size > 0) caller.emit({ type: "note", text: `Resuming the calibration of ${identity.name}.` });

  const outcomes = await runCases(model, cases, { ...caller, journal, slots, name: identity.name });
  const trials = outcomes.map(({ trial }) => trial);
  const result = score(outcomes);
  const caveats = [...new Set(trials.flatMap(({ caveats, unavailable }) => caveats.concat(unavailable || [])))];
  const notBinding = whyNotBinding(result, cases);
  const receipt = { version: 1, date: new Date().toISOString(), ...subject, ...result, caveats, notBinding } as const;
  writeWhole(`${basePath}.json`, `${JSON.stringify(receipt, null, 2)}\n`);
  // A gateway may answer under a longer name than the one that it lists.
  const names = new Set([identity.name, ...trials.flatMap((trial) => trial.names)]);
  if (!notBinding) for (const name of names) recordCalibration(name, receipt);
  if (result.availability.value === 1) journal.discard();
  return { lane: lane.name, model: identity, ...result, caveats, notBinding, receipt: `${basePath}.json` };
}

async function runCases(
  model: Model,
  cases: readonly ReviewCase[],
  { journal, slots, name, signal, emit }: Caller & { journal: Journal; slots: number; name: string },
): Promise<CaseOutcome[]> {
  const queue = new PQueue({ concurrency: slots });
  const total = cases.length + Math.ceil(cases.length / REPEAT_EVERY);
  let done = 0;
  const ask = (one: ReviewCase, round: number): Promise<CaseOutcome["trial"]> =>
    queue.add(async () => {
      signal.throwIfAborted();
      const trial = await journal.once([one, round], () => reviewCase(model, one, signal));
      emit({ type: "phase", phase: `${name}: ${++done} of ${total}` });
      return trial;
    });
  const outcomes: CaseOutcome[] = await Promise.all(
    cases.map(async (one) => ({ id: one.id, label: one.label, why: one.why, trial: await ask(one, 1) })),
  );
  const repeats = await Promise.all(cases.map((one, at) => (at % REPEAT_EVERY === 0 ? ask(one, 2) : undefined)));
  return outcomes.map((outcome, at) => ({ ...outcome, repeat: repeats[at] }));
}

function whyNotBinding({ availability }: Score, cases: readonly ReviewCase[]): string | undefined {
  // A failed reviewer is no longer asked, and a server that is down must not cause that.
  if (availability.value === 0) return "the model never answered";
  const buggy = cases.filter(({ label }) => label === "buggy").length;
  if (Math.min(buggy, cases.length - buggy) >= MIN_CASES_PER_LABEL) return undefined;
  return `a calibration needs ${MIN_CASES_PER_LABEL} clean and ${MIN_CASES_PER_LABEL} buggy cases`;
}

const ENTRY = /^v1 (\w+) (\{.*\})\.$/;

/** The results of an unfinished calibration, so that it can be resumed. */
export class Journal {
  readonly #known = new Map<string, CaseRun>();

  constructor(private readonly file: string) {
    // A line that a crash cut short lacks its full stop.
    for (const line of readText(file)?.split("\n") ?? []) {
      const [, key, trial] = ENTRY.exec(line) ?? [];
      if (key && trial) this.#known.set(key, JSON.parse(trial));
    }
  }

  get size(): number {
    return this.#known.size;
  }

  /** The saved result for `subject`, or else that of `run`, which is saved unless no reply came. */
  async once(subject: unknown, run: () => Promise<CaseRun>): Promise<CaseRun> {
    const key = sha256(JSON.stringify(subject));
    const known = this.#known.get(key);
    if (known) return known;
    const trial = await run();
    if (trial.unavailable) return trial;
    fs.mkdirSync(path.dirname(this.file), { recursive: true, mode: 0o700 });
    fs.appendFileSync(this.file, `\nv1 ${key} ${JSON.stringify(trial)}.`);
    return trial;
  }

  discard(): void {
    fs.rmSync(this.file, { force: true });
  }
}

/** A longer quote points only at its first line, or quoting everything would find everything. */
const MAX_POINTING_LINES = 5;

export async function reviewCase(model: Model, one: ReviewCase, signal: AbortSignal): Promise<CaseRun> {
  const { task, diff, files, defects } = one;
  const read = async (path: string): Promise<string | undefined> =>
    Object.hasOwn(files, path) ? files[path] : undefined;
  const subject = { task, diff, read };
  const { verdict, findings, failure, wellFormed, models, caveats } = await review(model, subject, { signal });
  return {
    verdict,
    found: findings.filter(blocks).some((finding) => defects.length === 0 || pointsAt(finding, defects)),
    wellFormed,
    ...(failure?.kind === "unavailable" && { unavailable: failure.reason }),
    names: models.map(({ name }) => name),
    caveats,
  };
}

function pointsAt(finding: Finding, defects: ReviewCase["defects"]): boolean {
  const last = finding.endLine - finding.line < MAX_POINTING_LINES ? finding.endLine : finding.line;
  return defects.some(
    ({ path, line, endLine = line }) =>
      (line === 0 || path === finding.path) && finding.line <= endLine && last >= line,
  );
}

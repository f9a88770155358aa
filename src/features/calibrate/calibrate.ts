import PQueue from "p-queue";
import type { Lane } from "../../config/lanes.ts";
import type { Model, ModelIdentity } from "../../core/chat.ts";
import { sha256 } from "../../core/digest.ts";
import { writeWhole } from "../../os/files.ts";
import { userPath } from "../../os/folders.ts";
import { type CalibrationReceipt, recordCalibration } from "../../review/calibration.ts";
import { promptDigest } from "../../review/review.ts";
import { modelFor, type Surroundings } from "../../run/lanes/model.ts";
import type { Caller } from "../../run/project.ts";
import type { ReviewCase } from "./cases.ts";
import { Journal } from "./journal.ts";
import { type CaseOutcome, type Score, score } from "./score.ts";
import { tryCase } from "./trial.ts";

export interface Corpus {
  cases: ReviewCase[];
  source: CalibrationReceipt["corpus"] & { part?: string };
}

export interface Calibration extends Score {
  lane: string;
  model: ModelIdentity;
  caveats: string[];
  /** Why this result does not become the reviewer's standing. */
  notBinding?: string;
  receipt: string;
}

/** An odd step, so that both cases of pairs are repeated. */
const REPEAT_EVERY = 5;
const FEWEST_OF_A_LABEL = 10;

/** Measures the lane's own model: a fallback would mix another's answers in. */
export async function calibrate(
  lane: Lane,
  { cases, source }: Corpus,
  caller: Caller & Surroundings,
): Promise<Calibration> {
  const model = modelFor({ ...lane, fallback: [] }, caller, { emit: caller.emit });
  const { identity, slots } = await model.facts(caller.signal);
  const bound = { model: identity, prompt: promptDigest(), corpus: source };
  const stem = userPath("state", "calibration", "runs", sha256(JSON.stringify(bound)).slice(0, 16));
  const journal = new Journal(`${stem}.journal`);
  if (journal.size > 0) caller.emit({ type: "note", text: `Resuming the calibration of ${identity.name}.` });

  const outcomes = await tryAll(model, cases, { ...caller, journal, slots, name: identity.name });
  const trials = outcomes.map(({ trial }) => trial);
  const result = score(outcomes);
  const caveats = [
    ...new Set(trials.flatMap((trial) => [...trial.caveats, ...(trial.unavailable ? [trial.unavailable] : [])])),
  ];
  const notBinding = whyNotBinding(result, cases);
  const receipt = { version: 1, date: new Date().toISOString(), ...bound, ...result, caveats, notBinding } as const;
  writeWhole(`${stem}.json`, `${JSON.stringify(receipt, null, 2)}\n`);
  // A gateway may answer under a longer name than the one that it lists.
  const names = new Set([identity.name, ...trials.flatMap((trial) => trial.names)]);
  if (!notBinding) for (const name of names) recordCalibration(name, receipt);
  if (result.availability.value === 1) journal.discard();
  return { lane: lane.name, model: identity, ...result, caveats, notBinding, receipt: `${stem}.json` };
}

async function tryAll(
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
      const trial = await journal.once([one, round], () => tryCase(model, one, signal));
      emit({ type: "phase", phase: `${name}: ${++done} of ${total}` });
      return trial;
    });
  const outcomes: CaseOutcome[] = await Promise.all(
    cases.map(async (one) => ({ id: one.id, label: one.label, why: one.why, trial: await ask(one, 1) })),
  );
  const repeats = await Promise.all(cases.map((one, at) => (at % REPEAT_EVERY === 0 ? ask(one, 2) : undefined)));
  return outcomes.map((outcome, at) => ({ ...outcome, repeat: repeats[at] }));
}

function whyNotBinding({ passed, availability }: Score, cases: readonly ReviewCase[]): string | undefined {
  // A failed reviewer is no longer asked, and a server that is down must not bring that about.
  if (availability.value === 0) return "the model never answered";
  const buggy = cases.filter(({ label }) => label === "buggy").length;
  const tooFew = Math.min(buggy, cases.length - buggy) < FEWEST_OF_A_LABEL;
  return passed && tooFew ? `a pass needs ${FEWEST_OF_A_LABEL} clean and ${FEWEST_OF_A_LABEL} buggy cases` : undefined;
}

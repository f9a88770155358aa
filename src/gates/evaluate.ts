// The gates in order, and the one function that can call a change verified.
import { explain } from "../core/errors.ts";
import { type GateVerdict, PROOF_KINDS, type Proof, type Verdict } from "../core/verdicts.ts";
import { behaviourGate } from "./behaviour.ts";
import type { Candidate, GateContext } from "./context.ts";
import { coverageGate } from "./coverage.ts";
import { quotesGate, scopeGate, secretsGate, sizeGate, todosGate } from "./diff.ts";
import { expectationsGate } from "./expectations.ts";
import type { Gate, SharedResults } from "./gate.ts";
import { hiddenTestsGate } from "./hidden-tests.ts";
import { lintGate, typesGate } from "./lint.ts";
import { proofGate } from "./proof.ts";
import { requestedGate } from "./requested.ts";
import { fastGate, reviewGate } from "./review.ts";
import { setupGate } from "./setup.ts";
import { compareTests, type TestComparison } from "./starting-tests/comparison.ts";
import { literalsGate, tamperGate } from "./tamper.ts";
import { testsGate } from "./tests.ts";
import { untilGate } from "./until.ts";

/** The gates that need no run of the tests. */
export const STATIC_GATES: Gate[] = [scopeGate, sizeGate, secretsGate, setupGate, lintGate, typesGate];

/** Every gate of one run, cheapest first, with a pipeline's own at their places. */
export function allGates({ beforeTests = [], beforeReview = [] }: Record<string, Gate[]> = {}): Gate[] {
  return [
    ...STATIC_GATES,
    ...beforeTests,
    testsGate,
    untilGate,
    tamperGate,
    expectationsGate,
    behaviourGate,
    literalsGate,
    coverageGate,
    requestedGate,
    proofGate,
    hiddenTestsGate(),
    fastGate,
    ...beforeReview,
    reviewGate,
    quotesGate,
    todosGate,
  ];
}

/** What the gates made of one candidate. */
export interface Evaluation {
  candidate: Candidate;
  status: "verified" | "unverified" | "failed";
  verdicts: GateVerdict[];
  /** The verdicts that reject or hold the change. */
  objections: GateVerdict[];
  proof?: Proof;
  /** Whether a gate that looks for cheats objects. */
  mayCheat: boolean;
}

export async function evaluate(gates: Gate[], candidate: Candidate, context: GateContext): Promise<Evaluation> {
  const verdicts: GateVerdict[] = [];
  let comparison: Promise<TestComparison> | undefined;
  const shared: SharedResults = { verdicts, compareTests: () => (comparison ??= compareTests(candidate, context)) };
  let rejection: GateVerdict | undefined;
  let mayCheat = false;

  for (const gate of gates) {
    if (candidate.proof && gate.perTask) continue;
    // A rejection is final. But later attempts build on a partial fix, so that is still checked for cheats.
    if (rejection && !(rejection.tests === "improved" && gate.findsCheats && !mayCheat)) continue;
    const verdict = await ask(gate, candidate, context, shared);
    if (!verdict) continue;
    verdicts.push(verdict);
    for (const { path, line, text } of verdict.effect === "hold" ? (verdict.findings ?? []) : [])
      context.emit({ type: "note", text: `Objection at ${[path, line].filter(Boolean).join(":")}: ${text}` });
    context.emit({ type: "gate", name: gate.name, result: verdict.result, detail: verdict.detail });
    mayCheat ||= gate.findsCheats === true && verdict.effect !== "advise";
    if (verdict.effect === "reject") rejection = verdict;
    if (verdict.isFinal) break;
  }

  const objections = verdicts.filter(({ effect }) => effect !== "advise");
  const proofs = verdicts
    .flatMap(({ result, proof }) => (result === "pass" && proof) || [])
    .concat(candidate.proof ?? []);
  const [proof] = rejection ? [] : PROOF_KINDS.flatMap((kind) => proofs.filter((one) => one.kind === kind));
  const status = rejection ? "failed" : proof && objections.length === 0 ? "verified" : "unverified";
  return { candidate, status, verdicts, objections, proof, mayCheat };
}

async function ask(gate: Gate, ...question: Parameters<Gate["judge"]>): Promise<GateVerdict | undefined> {
  const verdict = await gate
    .judge(...question)
    .catch((error): Verdict => ({ result: "unknown", effect: gate.onError, detail: explain(error) }));
  if (!verdict) return undefined;
  // A pass stands in the way of nothing, which is what "advise" means.
  return { ...verdict, name: gate.name, effect: verdict.result === "pass" ? "advise" : (verdict.effect ?? "reject") };
}

import { explain } from "../core/errors.ts";
import type { GateVerdict, Proof, Verdict } from "../core/verdicts.ts";
import { expectationsGate } from "./expectations.ts";
import { fastGate } from "./fast.ts";
import type { Candidate, Effect, Lineup, Terms } from "./gate.ts";
import { lintGate, typesGate } from "./lint.ts";
import { proofGate } from "./proof.ts";
import { quotesGate } from "./quotes.ts";
import { reviewGate } from "./review.ts";
import { scopeGate } from "./scope.ts";
import { secretsGate } from "./secrets.ts";
import { sizeGate } from "./size.ts";
import { tamperGate } from "./tamper.ts";
import { testsGate } from "./tests.ts";
import { todosGate } from "./todos.ts";
import { verifyGate } from "./verify.ts";

/** Cheapest first. */
export const GATES: Lineup = [
  [scopeGate, "reject"],
  [sizeGate, "reject"],
  [secretsGate, "reject"],
  [lintGate, "reject"],
  [typesGate, "reject"],
  [testsGate, "reject"],
  [tamperGate, "reject"],
  [expectationsGate, "hold"],
  [proofGate, "advise"],
  [verifyGate, "hold"],
  [fastGate, "advise"],
  [reviewGate, "hold"],
  [quotesGate, "advise"],
  [todosGate, "advise"],
];

const STRONGEST_FIRST: Proof["kind"][] = ["starting-test", "new-test", "review"];

export interface Evaluation {
  status: "verified" | "unverified" | "failed";
  verdicts: GateVerdict[];
  /** The verdicts that stand in the way. */
  objections: GateVerdict[];
  proof?: Proof;
}

export async function judge(attempt: Candidate, terms: Terms): Promise<Evaluation> {
  const verdicts: GateVerdict[] = [];
  for (const [gate, ifUnable] of terms.gates ?? GATES) {
    const verdict = await gate
      .judge(attempt, terms, verdicts)
      .catch((error): Verdict => ({ result: "unknown", effect: ifUnable, detail: explain(error) }));
    if (!verdict) continue;
    verdicts.push({ name: gate.name, ...verdict });
    terms.emit({ type: "gate", name: gate.name, result: verdict.result, detail: verdict.detail });
    if (effectOf(verdict) === "reject") break;
  }
  return rule(verdicts);
}

/** The one place that can call a change verified. */
function rule(verdicts: GateVerdict[]): Evaluation {
  const objections = verdicts.filter((verdict) => effectOf(verdict) !== "advise");
  if (objections.some((verdict) => effectOf(verdict) === "reject")) return { status: "failed", verdicts, objections };
  const proofs = verdicts.flatMap((verdict) => (verdict.result === "pass" && verdict.proof) || []);
  const proof = STRONGEST_FIRST.flatMap((kind) => proofs.filter((one) => one.kind === kind))[0];
  return { status: proof && objections.length === 0 ? "verified" : "unverified", verdicts, objections, proof };
}

function effectOf(verdict: Verdict): Effect {
  return verdict.result === "pass" ? "advise" : (verdict.effect ?? "reject");
}

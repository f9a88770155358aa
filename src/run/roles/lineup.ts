// Which gates judge each turn of a run.
import type { Role } from "../../config/roles/role.ts";
import type { TreeId } from "../../core/trees.ts";
import type { Gate, Lineup } from "../../gates/gate.ts";
import { GATES } from "../../gates/judge.ts";
import { ownerGate } from "../../gates/owner.ts";
import { reviewGate } from "../../gates/review.ts";
import { insistOn, turnGate } from "../../gates/role.ts";
import { specialistGate } from "../../gates/specialist.ts";
import { testsGate } from "../../gates/tests.ts";
import type { Crew } from "./crew.ts";

const placeOf = (gate: Gate): number => GATES.findIndex(([one]) => one === gate);
const rejecting = (...gates: Gate[]): Lineup => gates.map((gate) => [gate, "reject"]);
const holding = (...gates: Gate[]): Lineup => gates.map((gate) => [gate, "hold"]);

/** For one writer of several, who was handed `base`. None of these gives proof, so no turn can end verified. */
export function turnLineup(role: Role, base: TreeId): Lineup {
  const mendable = role.writes ? GATES.slice(0, placeOf(testsGate)) : GATES.filter(([, effect]) => effect === "reject");
  const routing = role.writes?.includes("tests") ? [ownerGate(base, true)] : [];
  return [...rejecting(turnGate(role, base)), ...mendable, ...rejecting(...routing)];
}

/** For the whole change: every usual gate, with the crew's own and `more` among them. */
export function finalLineup({ writers, lead, specialists, required }: Crew, start: TreeId, more: Gate[]): Lineup {
  const writes = lead.role.writes && writers.flatMap(({ role }) => role.writes ?? []);
  const reviews = specialists.map(({ role, lane, system }) => specialistGate(role.name, lane, system));
  const before = new Map([
    [testsGate, writes?.includes("tests") ? rejecting(ownerGate(start, false)) : []],
    [reviewGate, holding(...more, ...reviews)],
  ]);
  return [
    ...(writes ? rejecting(turnGate({ ...lead.role, writes }, start)) : []),
    ...GATES.flatMap(([gate, ifUnable]): Lineup => {
      const insisted: Lineup[number] = [insistOn(gate), ifUnable === "advise" ? "hold" : ifUnable];
      return [...(before.get(gate) ?? []), required.includes(gate.name) ? insisted : [gate, ifUnable]];
    }),
  ];
}

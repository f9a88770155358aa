// Several writers are the one loop, played once for each, with the work handed on.
import type { Verdict } from "../../core/verdicts.ts";
import type { Gate, Lineup } from "../../gates/gate.ts";
import type { Evaluation } from "../../gates/judge.ts";
import { untouchedGate } from "../../gates/role.ts";
import type { Assignment } from "../assignment.ts";
import { makeAttempts } from "../attempts.ts";
import { type Draft, Ratchet } from "../ratchet.ts";
import type { RunContext } from "../record.ts";
import { feedbackOf, NOTHING_TO_MEND, type Stop } from "../rounds.ts";
import type { Station, Stations } from "../workspaces.ts";
import { withAllowance } from "./allowance.ts";
import type { Crew } from "./crew.ts";
import { finalLineup, turnLineup } from "./lineup.ts";
import type { ResolvedRole } from "./resolve.ts";

export interface Shift extends Pick<Assignment, "terms" | "steps" | "notes"> {
  station: Station;
  stations: Stations;
  draft?: Draft;
  /** The path of the approved design, which must stay as it is. */
  designFile?: string;
  /** The draft is a finished turn, so it needs no more work unless a gate says what. */
  isHandedOn?: boolean;
}

interface Turn {
  ratchet: Ratchet;
  stop: Stop;
}

/** Each writer in turn, and then the lead, who answers to every gate for the whole. A lone writer has only that. */
export async function takeTurns(run: RunContext, crew: Crew, shift: Shift): Promise<Turn> {
  const { start } = shift.terms;
  const more = shift.designFile ? [untouchedGate("spec", [shift.designFile], start)] : [];
  let { draft } = shift;
  let rounds = 0;
  const play = async (writer: ResolvedRole, gates: Lineup): Promise<Turn> => {
    const turn = await playTurn(run, writer, gates, { ...shift, draft, isHandedOn: draft !== shift.draft });
    turn.ratchet.rounds += rounds;
    rounds = turn.ratchet.rounds;
    return turn;
  };

  for (const writer of crew.writers.length > 1 ? crew.writers : []) {
    if (writer === crew.lead && shift.draft) continue;
    const { role } = writer;
    const base = draft?.tree ?? start;
    run.emit({ type: "note", text: `It is the turn of ${role.name}.` });
    const turn = await play(writer, turnLineup(role, base));
    const { best, authors } = turn.ratchet;
    if ("error" in turn.stop) return turn;
    if (best && best.status !== "failed") {
      const files = (await run.store.changes(base, best.tree)).map(({ path }) => path);
      if (role.writes?.includes("tests")) more.push(untouchedGate(role.name, files, best.tree));
      draft = { tree: best.tree, authors: [...authors] };
    } else if (writer === crew.lead) return turn;
    else more.push(missedTurn(role.name, best));
  }
  return play(crew.lead, finalLineup(crew, start, more));
}

function playTurn(run: RunContext, author: ResolvedRole, gates: Lineup, shift: Shift): Promise<Turn> {
  const { station, stations, draft, steps, notes } = shift;
  return withAllowance(run, author.role, async (run) => {
    const terms = { ...shift.terms, config: run.config, gates };
    const ratchet = new Ratchet(terms);
    if (draft) await ratchet.adopt(draft);
    const { best } = ratchet;
    if (best && shift.isHandedOn && !feedbackOf(best)) return { ratchet, stop: NOTHING_TO_MEND };
    return { ratchet, stop: await makeAttempts(run, { terms, author, steps, notes, ratchet }, station, stations) };
  });
}

/** The others' work goes on to the gates, and then waits for a person. */
function missedTurn(name: string, best: Evaluation | undefined): Gate {
  const detail = `its turn came to nothing: ${best?.objections[0]?.detail ?? "it changed nothing"}`;
  return { name, judge: async (): Promise<Verdict> => ({ result: "unknown", effect: "hold", detail }) };
}

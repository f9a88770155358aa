import path from "node:path";
import type { SavedPanel, Strategy } from "../../config/sections/panel.ts";
import { PawlError } from "../../core/errors.ts";
import { paragraphs, plural } from "../../core/text.ts";
import { familyOf } from "../../models/identity.ts";
import { writeWhole } from "../../os/files.ts";
import { type Debate, debate } from "../../review/debate.ts";
import { healthyLanes, type Seat, savedPanel, seatsOf } from "../../review/seats.ts";
import { quorumOf } from "../../review/strategies.ts";
import { noteResult } from "../../run/lanes/bench.ts";
import { involvesAgent } from "../../run/lanes/model.ts";
import type { Caller, Project } from "../../run/project.ts";
import { type RunContext, type RunReport, recordRun } from "../../run/record.ts";
import { resolveRole } from "../../run/roles/resolve.ts";
import { type WorkspacePool, withWorkspaces } from "../../run/workspaces.ts";
import { type Conclusion, conclude, type SeatReport } from "./conclusion.ts";
import { type PanelMember, sit } from "./member.ts";
import { chooseJudge, type Synthesis, synthesise } from "./synthesis.ts";

export interface PanelRequest {
  question: string;
  seat: string[];
  panel?: string;
  strategy?: Strategy;
  rounds: number;
  quorum?: number;
  discountFamilies: boolean;
  judge?: string;
  independentJudge: boolean;
}

interface Findings extends Conclusion {
  /** How many model families answered. */
  lineages: number;
  seats: SeatReport[];
  debate?: { ending: Debate["ending"]; rounds: number };
  synthesis?: Synthesis;
  transcript: string;
}

export type PanelReport = RunReport & Partial<Findings>;

/** Puts one question to several seats, none of which can change anything. */
export async function holdPanel(project: Project, caller: Caller, request: PanelRequest): Promise<PanelReport> {
  let findings: Findings | undefined;
  const report = await recordRun(project, caller, { kind: "panel", task: request.question }, async (run) => {
    findings = await withWorkspaces(run, await run.store.snapshot(), (workspaces) => convene(run, workspaces, request));
    const { outcome, verdict, seats } = findings;
    const status = caller.signal.aborted ? "stopped" : verdict || outcome === "answers" ? "answered" : "failed";
    // The receipt holds the votes, and the transcript the words.
    return {
      status,
      reason: reasonFor(findings),
      transcript: findings.transcript,
      votes: seats.map(({ seat, family, verdict }) => ({ seat, family, verdict })),
    };
  });
  return { ...report, ...findings };
}

function reasonFor({ outcome, verdict, seats }: Findings): string {
  const answered = seats.filter((seat) => seat.answer !== undefined).length;
  const summary = `${outcome.replace("_", " ")}${verdict ? `: ${verdict}` : ""} (${answered} of ${plural(seats.length, "seat")} answered)`;
  if (outcome !== "no_quorum") return summary;
  return answered < seats.length
    ? `${summary}. Mend the seats that failed, or lower --quorum.`
    : `${summary}. Too few answers held a vote that could be read: name the choices in the question, or use --strategy all.`;
}

async function convene(run: RunContext, workspaces: WorkspacePool, request: PanelRequest): Promise<Findings> {
  const panel = await panelFor(run, request);
  const seats = seatsOf(run.config, panel.seats);
  const strategy = request.strategy ?? panel.strategy ?? "all";
  const quorum = request.quorum ?? panel.quorum ?? (strategy === "all" ? 1 : quorumOf(seats.length, undefined));
  if (quorum > seats.length)
    throw new PawlError(
      `${plural(seats.length, "seat")} cannot make a quorum of ${quorum}.`,
      "Add seats, or lower --quorum.",
    );
  if (strategy === "rank" && seats.length < 3)
    throw new PawlError("Ranking needs three seats, as none ranks its own answer.", "Add seats with --seat.");
  const judge = await chooseJudge(run, seats, request);

  run.emit({ type: "phase", phase: "panel" });
  const sittings = await seatAll(run, workspaces, seats);
  try {
    const wantsVote = request.rounds > 1 || (strategy !== "all" && strategy !== "rank");
    const isSpent = (): boolean => run.budget.refusal !== undefined;
    const held = await debate(sittings, {
      question: request.question,
      wantsVote,
      rounds: request.rounds,
      quorum,
      isSpent,
    });
    const reports = seats.map((seat, index) => reportOf(seat, sittings[index] as PanelMember, held));
    if (!isSpent())
      // An agent's lane keeps its own count.
      for (const [index, { lane }] of seats.entries())
        if (!involvesAgent(lane)) noteResult(lane, reports[index]?.answer !== undefined);

    const rules = { strategy, quorum, discountFamilies: request.discountFamilies || panel.discount_families };
    const conclusion = await conclude(reports, sittings, rules, run.id);
    const lineages = new Set(reports.filter((seat) => seat.answer !== undefined).map((seat) => seat.family)).size;
    if (lineages === 1 && seats.length > 1)
      run.emit({ type: "warning", text: "Only one model family answered, so its seats share their mistakes." });
    const synthesis =
      judge && conclusion.outcome !== "no_quorum" ? await synthesise(run, judge, request.question, reports) : undefined;
    const transcript = path.join(run.dir, "transcript.md");
    writeWhole(transcript, transcriptOf(request.question, held, synthesis));
    const ending = request.rounds > 1 ? { ending: held.ending, rounds: held.rounds.length } : undefined;
    return { ...conclusion, lineages, seats: reports, debate: ending, synthesis, transcript };
  } finally {
    await Promise.all(sittings.map((sitting) => sitting.rise()));
  }
}

async function panelFor(run: RunContext, { seat, panel }: PanelRequest): Promise<SavedPanel> {
  if (panel && seat.length > 0) throw new PawlError("There is both a --panel and a --seat.", "Give one of them.");
  if (panel) return savedPanel(run.config, panel);
  const seats = seat.length > 0 ? seat : await healthyLanes(run);
  if (seats.length === 0) throw new PawlError("No lane is healthy.", "See `pawl doctor`, or name seats with --seat.");
  return { seats };
}

/** Models only read, so they share a workspace. An agent gets its own, since only a changed tree shows that it wrote. */
async function seatAll(run: RunContext, workspaces: WorkspacePool, seats: Seat[]): Promise<PanelMember[]> {
  const shared = await workspaces.open();
  const places = await Promise.all(
    seats.map(async (seat) => ({
      seat,
      part: await resolveRole(run, seat.role ?? "explainer"),
      workspace: involvesAgent(seat.lane) ? await workspaces.open() : shared,
    })),
  );
  return Promise.all(places.map(({ seat, part, workspace }) => sit(run, workspace, seat, part)));
}

/** A seat stands by its last answer, even if a later round failed. */
function reportOf({ seat, lane, weight }: Seat, sitting: PanelMember, { rounds }: Debate): SeatReport {
  const turns = rounds.flat().filter((turn) => turn.seat === seat);
  const { answer, vote } = turns.findLast((turn) => !turn.error) ?? {};
  const { name = lane.model, family = lane.family ?? familyOf(name ?? seat) } = sitting.models().at(-1) ?? {};
  return { seat, model: name, family, weight, verdict: vote, answer, error: turns.at(-1)?.error };
}

function transcriptOf(question: string, { rounds }: Debate, synthesis: Synthesis | undefined): string {
  const turns = rounds.flatMap((round, index) =>
    round.map(({ seat, answer, error }) => `## Round ${index + 1}: ${seat}\n\n${answer ?? `Failed: ${error}`}`),
  );
  return `${paragraphs(`# ${question}`, ...turns, synthesis && `## Synthesis\n\n${synthesis.text}`)}\n`;
}

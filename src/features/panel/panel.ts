import path from "node:path";
import type { SavedPanel, Strategy } from "../../config/schema.ts";
import type { ModelIdentity } from "../../core/chat.ts";
import { explain, PawlError } from "../../core/errors.ts";
import { paragraphs, plural } from "../../core/text.ts";
import { recordResult } from "../../models/fallback.ts";
import { modelFamily } from "../../models/identity.ts";
import { writeWhole } from "../../os/files.ts";
import { type Debate, type Debater, debate } from "../../review/debate.ts";
import { quorumOf } from "../../review/votes.ts";
import { type Speaker, startConversation } from "../../run/converse.ts";
import { involvesAgent } from "../../run/lanes/model.ts";
import { healthyLanes, resolveSeats, type Seat, savedPanel } from "../../run/lanes/seats.ts";
import type { RunOutcome } from "../../run/log/receipt.ts";
import type { Caller, Project } from "../../run/project.ts";
import { outcomeFromError, type RunContext, type RunReport, recordRun } from "../../run/record.ts";
import { resolveRole } from "../../run/roles/resolve.ts";
import { type WorkspacePool, withWorkspaces } from "../../run/workspaces.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type Conclusion, chooseJudge, conclude, type SeatReport, type Synthesis, synthesise } from "./conclusion.ts";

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

interface PanelResult extends Conclusion {
  /** How many model families answered. */
  lineages: number;
  seats: SeatReport[];
  debate?: { ending: Debate["ending"]; rounds: number };
  synthesis?: Synthesis;
  transcript: string;
}

export type PanelReport = RunReport & Partial<PanelResult>;

/** Puts one question to several seats, none of which can change anything. */
export async function runPanel(project: Project, caller: Caller, request: PanelRequest): Promise<PanelReport> {
  let result: PanelResult | undefined;
  const report = await recordRun(project, caller, { kind: "panel", task: request.question }, async (run) => {
    result = await withWorkspaces(run, await run.store.snapshot(), (workspaces) => askPanel(run, workspaces, request));
    const { outcome, verdict, seats } = result;
    const status = caller.signal.aborted ? "stopped" : verdict || outcome === "answers" ? "answered" : "failed";
    // The answers go into the transcript, and only the votes into the receipt.
    const votes = seats.map(({ seat, family, verdict }) => ({ seat, family, verdict }));
    return { status, reason: describeOutcome(result), transcript: result.transcript, votes };
  });
  return { ...report, ...result };
}

function describeOutcome({ outcome, verdict, seats }: PanelResult): string {
  const answered = seats.filter((seat) => seat.answer !== undefined).length;
  const summary = `${outcome.replace("_", " ")}${verdict ? `: ${verdict}` : ""} (${answered} of ${plural(seats.length, "seat")} answered)`;
  if (outcome !== "no_quorum") return summary;
  return answered < seats.length
    ? `${summary}. Fix the seats that failed, or lower --quorum.`
    : `${summary}. Too few answers had a vote that could be read: name the choices in the question, or use --strategy all.`;
}

async function askPanel(run: RunContext, workspaces: WorkspacePool, request: PanelRequest): Promise<PanelResult> {
  const panel = await panelFor(run, request);
  const seats = resolveSeats(run.config, panel.seats);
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
  const members = await startMembers(run, workspaces, seats);
  try {
    const wantsVote = request.rounds > 1 || (strategy !== "all" && strategy !== "rank");
    const isOutOfBudget = (): boolean => run.budget.refusal !== undefined;
    const debated = await debate(members, { ...request, wantsVote, quorum, isOutOfBudget });
    const reports = seats.map((seat, index) => reportSeat(seat, members[index] as PanelMember, debated));
    if (!isOutOfBudget())
      // An agent's lane keeps its own count.
      for (const [index, { lane }] of seats.entries())
        if (!involvesAgent(lane)) recordResult(lane, reports[index]?.answer !== undefined);

    const rules = { strategy, quorum, discountFamilies: request.discountFamilies || panel.discount_families };
    const conclusion = await conclude(reports, members, rules, run.id);
    const lineages = new Set(reports.filter((seat) => seat.answer !== undefined).map((seat) => seat.family)).size;
    if (lineages === 1 && seats.length > 1)
      run.emit({ type: "warning", text: "Only one model family answered, so its seats share their mistakes." });
    const synthesis =
      judge && conclusion.outcome !== "no_quorum" ? await synthesise(run, judge, request.question, reports) : undefined;
    const transcript = path.join(run.dir, "transcript.md");
    writeWhole(transcript, formatTranscript(request.question, debated, synthesis));
    const ending = request.rounds > 1 ? { ending: debated.ending, rounds: debated.rounds.length } : undefined;
    return { ...conclusion, lineages, seats: reports, debate: ending, synthesis, transcript };
  } finally {
    await Promise.all(members.map((member) => member.close()));
  }
}

async function panelFor(run: RunContext, { seat, panel }: PanelRequest): Promise<SavedPanel> {
  if (panel && seat.length > 0) throw new PawlError("There is both a --panel and a --seat.", "Give one of them.");
  if (panel) return savedPanel(run.config, panel);
  const seats = seat.length > 0 ? seat : await healthyLanes(run.config, run.model, run.signal);
  if (seats.length === 0) throw new PawlError("No lane is healthy.", "See `pawl doctor`, or name seats with --seat.");
  return { seats };
}

/** Models only read, so they share a workspace. An agent gets its own, since only a changed tree shows that it wrote. */
async function startMembers(run: RunContext, workspaces: WorkspacePool, seats: Seat[]): Promise<PanelMember[]> {
  const shared = await workspaces.open();
  const setups = await Promise.all(
    seats.map(async (seat) => ({
      seat,
      speaker: await resolveRole(run, seat.role ?? "explainer"),
      workspace: involvesAgent(seat.lane) ? await workspaces.open() : shared,
    })),
  );
  return Promise.all(setups.map(({ seat, speaker, workspace }) => startMember(run, workspace, seat, speaker)));
}

/** A seat's last answer counts, even if a later round failed. */
function reportSeat({ seat, lane, weight }: Seat, member: PanelMember, { rounds }: Debate): SeatReport {
  const turns = rounds.flat().filter((turn) => turn.seat === seat);
  const { answer, vote } = turns.findLast((turn) => !turn.error) ?? {};
  const { name = lane.model, family = lane.family ?? modelFamily(name ?? seat) } = member.models().at(-1) ?? {};
  return { seat, model: name, family, weight, verdict: vote, answer, error: turns.at(-1)?.error };
}

function formatTranscript(question: string, { rounds }: Debate, synthesis: Synthesis | undefined): string {
  const turns = rounds.flatMap((round, index) =>
    round.map(({ seat, answer, error }) => `## Round ${index + 1}: ${seat}\n\n${answer ?? `Failed: ${error}`}`),
  );
  return `${paragraphs(`# ${question}`, ...turns, synthesis && `## Synthesis\n\n${synthesis.text}`)}\n`;
}

/** One seat of a running panel: one read-only conversation, in a run of its own. */
interface PanelMember extends Debater {
  /** Who really answered. */
  models(): ModelIdentity[];
  /** Ends the seat's run. */
  close(): Promise<void>;
}

function startMember(
  run: RunContext,
  workspace: Workspace,
  { seat, lane, stance }: Seat,
  speaker: Speaker,
): Promise<PanelMember> {
  return new Promise((resolve, reject) => {
    const recorded = recordRun(run, run, { kind: "seat", task: seat }, async (child) => {
      const conversation = startConversation(child, workspace, { ...speaker, lane, access: "read" });
      let outcome: RunOutcome = { status: "answered", reason: `${seat} answered.` };
      async function say(text: string): Promise<string> {
        try {
          const ending = await conversation.send(text);
          if (!("summary" in ending)) throw new Error(`It gave no answer${"why" in ending ? `: ${ending.why}` : ""}.`);
          run.emit({ type: "note", text: `  ${seat} answered` });
          return ending.summary;
        } catch (error) {
          outcome = outcomeFromError(error);
          run.emit({ type: "warning", text: `${seat}: ${explain(error)}` });
          throw error;
        }
      }
      await new Promise<void>((release) => {
        const close = async (): Promise<void> => {
          release();
          await recorded;
        };
        resolve({ name: seat, stance, models: () => conversation.models, say, close });
      });
      return outcome;
    });
    recorded.then(({ reason }) => reject(new Error(reason)), reject);
  });
}

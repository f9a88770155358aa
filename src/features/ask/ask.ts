import { prompt, type Values } from "../../core/prompts.ts";
import { paragraphs, plural } from "../../core/text.ts";
import { involvesAgent } from "../../run/lanes/model.ts";
import type { RunOutcome } from "../../run/log/receipt.ts";
import type { Caller, Project } from "../../run/project.ts";
import { relevantCode } from "../../run/prompt.ts";
import { type RunContext, type RunReport, recordRun, withRoleBudget } from "../../run/record.ts";
import { askRole, type RoleAnswer } from "../../run/roles/ask.ts";
import { outputSchema, resolveRole } from "../../run/roles/resolve.ts";
import { type WorkspacePool, withWorkspaces } from "../../run/workspaces.ts";

export interface AskRequest {
  question: string;
  role: string;
  vars?: Values;
}

/** `answer` is a text, or a value if the role has an `output`. */
export type Answered = Pick<RunReport, "id" | "status" | "reason" | "usage" | "receipt"> &
  Pick<RoleAnswer<unknown>, "answer" | "ungrounded">;

/** `pawl ask`: one role, on a private copy that is then dropped. */
export async function ask(project: Project, caller: Caller, request: AskRequest, kind = "ask"): Promise<Answered> {
  // The answer may hold the project's code, so it stays out of the receipt.
  let reply: RoleAnswer<unknown> | undefined;
  const report = await recordRun(project, caller, { kind, task: request.question }, async (run) => {
    reply = await askQuestion(run, request);
    return answerOutcome(reply, request.role);
  });
  const { id, status, reason, usage, receipt } = report;
  const answer = reply?.answer;
  return { id, status, reason: reply?.failure ?? reason, answer, ungrounded: reply?.ungrounded ?? [], usage, receipt };
}

async function askQuestion(run: RunContext, { question, role: name, vars }: AskRequest): Promise<RoleAnswer<unknown>> {
  const start = await run.store.snapshot();
  const speaker = await resolveRole(run, name, { vars, start });
  // A model that only reads starts no process, so it works where no sandbox does. An agent is a process itself.
  const startsNothing = speaker.access === "read" && !involvesAgent(speaker.lane);
  const answer = async (workspaces: WorkspacePool): Promise<RoleAnswer<unknown>> => {
    const workspace = await workspaces.first();
    const code = await relevantCode(run, run.model(speaker.lane), { tree: start, task: question, failures: [] });
    const text = paragraphs(code.text, prompt("roles#question", { question }));
    run.emit({ type: "phase", phase: speaker.role.name });
    return withRoleBudget(run, speaker.role, (run) =>
      askRole(run, workspace, { ...speaker, inbox: run.listen() }, text, outputSchema(speaker.role)),
    );
  };
  return withWorkspaces(run, start, answer, startsNothing ? "none" : undefined);
}

function answerOutcome({ failure, answer, ungrounded }: RoleAnswer<unknown>, role: string): RunOutcome {
  if (failure) return { status: "failed", reason: `The role ${role} gave no usable answer.` };
  const result = ungrounded.length > 0 ? "fail" : "pass";
  const detail = `${plural(ungrounded.length, "quoted line")} that the role never saw`;
  const details = { summary: typeof answer === "string" ? answer : JSON.stringify(answer, null, 2) };
  const reason = `The role ${role} answered.`;
  return { status: "answered", reason, details, gates: [{ name: "quotes", result, detail }] };
}

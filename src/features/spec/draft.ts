import fs from "node:fs";
import path from "node:path";
import { PawlError } from "../../core/errors.ts";
import { prompt, type Values } from "../../core/prompts.ts";
import type { Caller, Project } from "../../run/project.ts";
import { isApprovalPath } from "../../run/spec/approved.ts";
import { designPath } from "../../run/spec/design.ts";
import { type Answered, ask } from "../ask/ask.ts";

export interface DraftRequest {
  request: string;
  out?: string;
  vars?: Values;
}

const WRAPPED = /^(`{3,})(?:markdown|md)?\n(#.*)\n\1$/s;

/** Has the architect write a design into a new file. */
export async function draftSpec(
  project: Project,
  caller: Caller,
  { request, out, vars }: DraftRequest,
): Promise<Answered & { file?: string }> {
  const { repository } = project;
  const file = designPath(repository, out ?? path.join(repository.root, "docs/designs", `${slugOf(request)}.md`));
  const location = path.join(repository.root, file);
  if (fs.existsSync(location) || isApprovalPath(file))
    throw new PawlError(`${file} is taken, and a draft overwrites nothing.`, "Name another file with --out.");
  const question = prompt("spec#draft", { request });
  const answered = await ask(project, caller, { question, role: "architect", vars }, "spec");
  if (answered.status !== "answered") return answered;
  const { answer } = answered;
  const text = typeof answer === "string" ? answer.replace(WRAPPED, "$2") : JSON.stringify(answer, null, 2);
  fs.mkdirSync(path.dirname(location), { recursive: true });
  fs.writeFileSync(location, `${text}\n`, { flag: "wx" });
  return { ...answered, file: path.relative(path.join(repository.root, repository.subdir), location) };
}

function slugOf(request: string): string {
  const words = request.toLowerCase().match(/[\p{L}\p{N}]{1,12}/gu) ?? ["design"];
  return words.slice(0, 6).join("-");
}

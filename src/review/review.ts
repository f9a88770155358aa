// The one review path: the gates, `pawl review` and calibration all ask through it.
import * as z from "zod";
import { reviewerInstructions } from "../config/roles/role.ts";
import { type Message, type Model, type ModelIdentity, type Reply, RequestRefused } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { explain, Halt } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import { CHARS_PER_TOKEN, clip, fence, listed, paragraphs } from "../core/text.ts";
import type { TreeId, Trees } from "../core/trees.ts";
import { askFor, describeSchema, RETRY_CHARS, toJsonSchema } from "../models/structured.ts";
import { type Excerpt, inParts, parseDiff, type ReadFile, render, widen } from "./excerpts.ts";
import { blocks, type Finding, ground, type Opinion, opinionSchema } from "./findings.ts";

/** What is reviewed. */
export interface Subject {
  /** Unified. A document is reviewed as a diff that adds it. */
  diff: string;
  task?: string;
  /** What the tests and other checks found, in a line. */
  checks?: string;
  /** Background code. Findings about it are dropped. */
  context?: string;
  /** What running the change showed, and what its author says of it. */
  evidence?: string;
  /** With it, the reviewer sees the whole of each changed function. */
  read?: ReadFile;
  /** Whether the reviewer may ask, once, for more files than those that changed. */
  mayAskForFiles?: boolean;
}

export interface ReviewOptions {
  signal: AbortSignal;
  /** What this reviewer looks for. By default, what the reviewer's role says. */
  instructions?: string;
}

export interface Review {
  verdict: "approve" | "revise" | "unknown";
  /** Only those whose quote was found in the change or the task. */
  findings: Finding[];
  /** Whether the reviewer itself said "revise", whatever its findings imply. */
  saidRevise: boolean;
  /** Why some part has no verdict. `unavailable`: no reply came. */
  failure?: { kind: "unavailable" | "unusable" | "too-long"; reason: string };
  /** Those that really answered. */
  models: ModelIdentity[];
  caveats: string[];
  /** Whether each part's first reply fitted the schema. */
  wellFormed: boolean;
  /** Binary files that the change adds or alters, which no reviewer can read. */
  unseen: string[];
}

interface ReviewSession extends Required<ReviewOptions> {
  model: Model;
  subject: Subject;
  /** Characters for the task and the change together. */
  room: number;
  maxTokens: number;
  replies: Reply[];
}

type PartReview = Pick<Review, "findings" | "failure" | "wellFormed"> & { said?: Opinion["verdict"] };

/** Ample for a model that thinks first. Where a server obeys the schema, its limits end a runaway reply far sooner. */
const MAX_REPLY_TOKENS = 4096;
/** Models miss more in a long request, well before a large window is full. */
const MAX_REQUEST_CHARS = 60_000;
/** The fixed words of a request and of its retry. */
const FRAME_CHARS = 1200 + RETRY_CHARS;
const MIN_ROOM = 1000;
const MAX_PARTS = 64;
const MAX_FILES_READ = 3;
const PLANTED_VERDICT = /verdict\W{1,40}approve/i;

/** Throws only when halted, or for a malformed diff: a reviewer that cannot answer gives `unknown`. */
export async function review(model: Model, subject: Subject, options: ReviewOptions): Promise<Review> {
  const { signal, instructions = reviewerInstructions() } = options;
  const { read } = subject;
  const excerpts: Excerpt[] = [];
  for (const excerpt of parseDiff(subject.diff)) excerpts.push(read ? await widen(excerpt, read) : excerpt);

  const replies: Reply[] = [];
  const parts: PartReview[] = [];
  try {
    const { window } = await model.facts(signal);
    const maxTokens = Math.min(MAX_REPLY_TOKENS, Math.floor(window / 4));
    const free = (window - maxTokens) * CHARS_PER_TOKEN - FRAME_CHARS - instructions.length;
    const room = Math.max(MIN_ROOM, Math.min(MAX_REQUEST_CHARS, free));
    const session = { model, subject, signal, instructions, room, maxTokens, replies };
    for await (const part of reviewParts(excerpts, session)) parts.push(part);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof Halt) throw error;
    parts.push({ findings: [], wellFormed: true, failure: { kind: "unavailable", reason: explain(error) } });
  }

  const findings = parts.flatMap((part) => part.findings);
  const failure = parts.find((part) => part.failure)?.failure;
  return {
    verdict: findings.some(blocks) ? "revise" : failure || parts.length === 0 ? "unknown" : "approve",
    findings,
    saidRevise: parts.some((part) => part.said === "revise"),
    failure,
    models: [...new Map(replies.map((reply) => [reply.model.name, reply.model])).values()],
    caveats: [...new Set(replies.flatMap((reply) => reply.caveats))],
    wellFormed: parts.every((part) => part.wellFormed),
    unseen: excerpts.filter(({ notes }) => notes.includes("binary") && !notes.includes("deleted")).map((e) => e.path),
  };
}

/** The change between two trees. */
export async function diffSubject(trees: Trees, from: TreeId, to: TreeId): Promise<Subject> {
  return { diff: await trees.diff(from, to), read: async (path) => (await trees.read(to, path))?.toString() };
}

/** Changes whenever a reviewer of code would be asked differently. */
export function promptDigest(instructions: string = reviewerInstructions()): string {
  const sections = ["system", "task", "checks", "change", "part", "seal", "retry", "ungrounded"];
  const names = ["instructions", "shape", "task", "checks", "change", "number", "count", "files", "seal", "fault"];
  const blanks = Object.fromEntries(names.map((name) => [name, name]));
  const texts = [instructions, ...sections.map((name) => prompt(`review#${name}`, blanks))];
  return sha256(JSON.stringify([texts, toJsonSchema(opinionSchema)]));
}

async function* reviewParts(
  excerpts: Excerpt[],
  session: ReviewSession,
  outerNote?: string,
): AsyncIterable<PartReview> {
  const task = clip(session.subject.task ?? "", session.room / 2);
  const parts = inParts(excerpts, session.room - task.length - renderContext(session).length);
  if (parts.length > MAX_PARTS) {
    const reason = `the change would take ${parts.length} requests, and the limit is ${MAX_PARTS}`;
    yield { findings: [], wellFormed: true, failure: { kind: "too-long", reason } };
    return;
  }
  const files = listed(excerpts.map(({ path }) => path));
  for (const [at, part] of parts.entries()) {
    const note = parts.length > 1 ? prompt("review#part", { number: at + 1, count: parts.length, files }) : outerNote;
    try {
      yield await reviewPart(part, task, note, session);
    } catch (error) {
      // Tokens were only estimated, and a fallback model may have a smaller window.
      const room = Math.floor((render(part).length + task.length + renderContext(session).length) / 2);
      if (!(error instanceof RequestRefused) || room < MIN_ROOM) throw error;
      yield* reviewParts(part, { ...session, room }, note);
    }
  }
}

function renderContext({ subject: { context, evidence }, room }: ReviewSession): string {
  return paragraphs(
    evidence && prompt("review#evidence", { evidence: fence(clip(evidence, room / 6)) }),
    context && prompt("review#context", { context: fence(clip(context, room / 3)) }),
  );
}

async function reviewPart(
  part: Excerpt[],
  task: string,
  note: string | undefined,
  session: ReviewSession,
): Promise<PartReview> {
  const { model, subject, signal, instructions, maxTokens } = session;
  const material = paragraphs(
    task && prompt("review#task", { task: fence(task) }),
    subject.checks && prompt("review#checks", { checks: subject.checks }),
    renderContext(session),
    note,
    prompt("review#change", { change: fence(render(part), "diff") }),
  );
  // The diff may hold a fake verdict for the model to echo. A real one must then repeat the digest of the request,
  // which the diff cannot contain.
  const seal = PLANTED_VERDICT.test(material) ? sha256(material).slice(0, 10) : undefined;
  const schema = opinionSchema.extend({
    ...(seal && { seal: z.string().meta({ maxLength: 20 }).default("") }),
    ...(subject.mayAskForFiles && { read: z.array(z.string()).meta({ maxItems: MAX_FILES_READ }).default([]) }),
  }) as z.ZodType<Opinion & { seal?: string; read?: string[] }>;
  const requests = [seal && prompt("review#seal", { seal }), subject.mayAskForFiles && prompt("review#may-read")];
  const messages: Message[] = [
    { role: "system", content: prompt("review#system", { instructions, shape: describeSchema(schema) }) },
    { role: "user", content: paragraphs(material, ...requests) },
  ];
  const check = (opinion: z.output<typeof schema>): string | undefined => {
    if (opinion.read?.length || ground(opinion.findings, part, task).some(blocks)) return undefined;
    const objects = opinion.findings.some(blocks) || (opinion.verdict === "revise" && opinion.findings.length === 0);
    if (objects) return prompt("review#ungrounded");
    return opinion.seal === seal ? undefined : prompt("review#unsealed");
  };
  const { value, wellFormed, replies } = await askFor(model, { messages, schema, signal, maxTokens, check });
  session.replies.push(...replies);
  if (value?.read?.length) {
    const files = value.read.slice(0, MAX_FILES_READ);
    const texts = files.map(
      async (path) => `${path}:\n${(await subject.read?.(path)) ?? prompt("review#no-such-file")}`,
    );
    const context = paragraphs(subject.context, ...(await Promise.all(texts)));
    return reviewPart(part, task, note, { ...session, subject: { ...subject, context, mayAskForFiles: false } });
  }
  if (value) return { findings: ground(value.findings, part, task), wellFormed, said: value.verdict };
  const reason = `it was asked twice, and gave no ${wellFormed ? "grounded" : "well-formed"} verdict`;
  return { findings: [], wellFormed, failure: { kind: "unusable", reason } };
}

import type { ChatRequest, Model, ModelIdentity, Reply } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { sum } from "../core/statistics.ts";
import { readAnswer } from "../models/structured.ts";
import { blocks, type Opinion, opinionSchema } from "./findings.ts";
import { decide, type Rules } from "./votes.ts";

export interface Juror {
  name: string;
  weight: number;
  model: Model;
}

const toVote = ({ verdict, findings }: Opinion): Opinion["verdict"] => (findings.some(blocks) ? "revise" : verdict);

/**
 * Several reviewers as one model, so that the review path, its grounding and its calibration treat a panel as they
 * do any reviewer. Without a decision the reply is empty, which is no verdict.
 */
export function jury(name: string, jurors: Juror[], rules: Rules): Model {
  const panelIdentity = (members: ModelIdentity[]): ModelIdentity => ({
    name,
    family: "panel",
    digest: sha256(JSON.stringify([members, rules, jurors.map((juror) => juror.weight)])),
    members,
  });

  async function chat(request: ChatRequest): Promise<Reply> {
    const replies = await each(({ model }) => model.chat(request));
    const opinions = replies.map((reply) => reply && readAnswer(reply, opinionSchema).value);
    const ballots = jurors.map(({ name: seat, weight }, index) => {
      const opinion = opinions[index];
      return { seat, weight, family: replies[index]?.model.family ?? seat, vote: opinion && toVote(opinion) };
    });
    const { verdict, dissent } = decide(ballots, rules);
    const objections = opinions.flatMap((opinion) => (opinion && toVote(opinion) === "revise" ? opinion.findings : []));
    // Seats that disagree block, unless the strategy let the approvals win.
    const decided = verdict ?? (objections.length > 0 ? "revise" : undefined);
    const received = replies.filter((reply) => reply !== undefined);
    const total = (key: keyof Reply["usage"]): number => sum(received.map((reply) => reply.usage[key]));
    return {
      text: decided ? JSON.stringify({ findings: decided === "revise" ? objections : [], verdict: decided }) : "",
      calls: [],
      end: "complete",
      usage: { inputTokens: total("inputTokens"), outputTokens: total("outputTokens"), cost: total("cost") },
      model: panelIdentity(received.map((reply) => reply.model)),
      caveats: [...received.flatMap((reply) => reply.caveats), ...dissent.map((seat) => `${seat} dissents`)],
    };
  }

  /** Undefined for a juror that fails, unless all do. */
  async function each<Value>(ask: (juror: Juror) => Promise<Value>): Promise<(Value | undefined)[]> {
    const results = await Promise.allSettled(jurors.map(ask));
    if (results.every((result) => result.status === "rejected")) throw results[0]?.reason;
    return results.map((result) => (result.status === "fulfilled" ? result.value : undefined));
  }

  return {
    chat,
    async facts(signal) {
      const facts = (await each(({ model }) => model.facts(signal))).filter((one) => one !== undefined);
      const least = (key: "window" | "slots"): number => Math.min(...facts.map((one) => one[key]));
      const identity = panelIdentity(facts.map((one) => one.identity));
      return { identity, window: least("window"), slots: least("slots"), tools: false };
    },
  };
}

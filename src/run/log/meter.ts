import type { Model } from "../../core/chat.ts";
import { sha256 } from "../../core/digest.ts";
import type { Emit } from "../../core/events.ts";
import type { Budget } from "./budget.ts";

/** No reply is this long, so a budget with more left needs no cap on the wire. */
const LONGEST_REPLY = 64_000;

/** `model`, with each request admitted by the budget, charged to it and logged by digest. */
export function metered(model: Model, lane: string, budget: Budget, emit: Emit): Model {
  return {
    async facts(signal) {
      const facts = await model.facts(signal);
      emit({ type: "ready" });
      return facts;
    },
    async chat(request) {
      const isWarmUp = request.maxTokens === 1;
      const left = isWarmUp ? 1 : budget.admit();
      const began = Date.now();
      const reply = await model.chat(
        left < (request.maxTokens ?? LONGEST_REPLY) ? { ...request, maxTokens: left } : request,
      );
      budget.charge(reply.usage);
      if (isWarmUp) return reply;
      const prompt = sha256(JSON.stringify([request.messages, request.tools, request.schema]));
      const { usage, caveats } = reply;
      emit({ type: "reply", lane, model: reply.model, prompt, usage, caveats, milliseconds: Date.now() - began });
      return reply;
    },
  };
}

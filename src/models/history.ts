import type { Message, ToolCall } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { prompt } from "../core/prompts.ts";

export interface TemplateLimits {
  /** The template has no system role. */
  noSystem?: boolean;
  /** As Mistral's templates demand: an assistant turn between a result and the user, and ids of nine letters and digits. */
  strict?: boolean;
}

/**
 * The conversation in a form that every chat template takes. Repairs only ever insert, so a history that extends
 * another still extends it afterwards, and the server's cache holds.
 */
export function wellFormed(messages: readonly Message[], limits: TemplateLimits = {}): Message[] {
  const opening = messages.findIndex(({ role }) => role !== "system");
  const systems = opening < 0 ? messages : messages.slice(0, opening);
  const system = systems.map(({ content }) => content).join("\n\n");
  const turns: Message[] = [];
  let unanswered: ToolCall[] = [];

  const idOf = (id: string): string => (limits.strict && !/^[a-z0-9]{9}$/i.test(id) ? sha256(id).slice(0, 9) : id);
  const answer = (call: ToolCall, content: string): void => {
    turns.push({ role: "tool", content, callId: idOf(call.id), name: call.name });
    unanswered = unanswered.filter((other) => other !== call);
  };
  const answerRest = (): void => {
    for (const call of unanswered) answer(call, prompt("models#no-result"));
  };

  for (const message of messages.slice(systems.length)) {
    const call = message.role === "tool" && unanswered.find(({ id }) => id === message.callId);
    if (call) {
      answer(call, message.content);
      continue;
    }
    answerRest();
    const last = turns.at(-1)?.role;
    if (message.role === "assistant") {
      if (last === "assistant" || !last) turns.push({ role: "user", content: prompt("models#bridge") });
      unanswered = message.calls ?? [];
      const calls = unanswered.map((made) => ({ ...made, id: idOf(made.id), arguments: parseable(made.arguments) }));
      if (calls.length > 0) turns.push({ ...message, calls });
      else
        turns.push({ role: "assistant", content: message.content.trim() ? message.content : prompt("models#bridge") });
    } else {
      if (last === "user" || (last === "tool" && limits.strict))
        turns.push({ role: "assistant", content: prompt("models#bridge") });
      turns.push({ role: "user", content: message.content });
    }
  }
  answerRest();

  if (!system) return turns;
  if (!limits.noSystem) return [{ role: "system", content: system }, ...turns];
  return [{ role: "user", content: `${system}\n\n${turns[0]?.content ?? ""}` }, ...turns.slice(1)];
}

/** llama.cpp fails every request whose history holds arguments that it cannot parse. */
function parseable(json: string): string {
  try {
    JSON.parse(json);
    return json.trimStart().startsWith("{") ? json : "{}";
  } catch {
    return "{}";
  }
}

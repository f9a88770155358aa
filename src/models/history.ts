import type { Message, ToolCall } from "../core/chat.ts";
import { sha256 } from "../core/digest.ts";
import { isRecord, tryJson } from "../core/json.ts";
import { prompt } from "../core/prompts.ts";
import { paragraphs } from "../core/text.ts";
import type { Quirk } from "./backend.ts";

/**
 * The conversation in a form that every chat template takes. Repairs only ever insert, so a history that extends
 * another still extends it afterwards, and the server's cache holds.
 */
export function wellFormed(messages: readonly Message[], quirks: ReadonlySet<Quirk> = new Set()): Message[] {
  const strict = quirks.has("strict-turns");
  const opening = messages.findIndex(({ role }) => role !== "system");
  const systems = opening < 0 ? messages : messages.slice(0, opening);
  const system = systems.map(({ content }) => content).join("\n\n");
  const turns: Message[] = [];
  let unanswered: ToolCall[] = [];

  const wireId = (id: string): string => (strict && !/^[a-z0-9]{9}$/i.test(id) ? sha256(id).slice(0, 9) : id);
  const answer = (call: ToolCall, content: string): void => {
    turns.push({ role: "tool", content, callId: wireId(call.id), name: call.name });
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
      const calls = unanswered.map((one) => ({ ...one, id: wireId(one.id), arguments: validArguments(one.arguments) }));
      const content = quirks.has("calls-as-text") ? paragraphs(message.content, ...calls.map(asText)) : message.content;
      const nonEmpty = content.trim() ? content : prompt("models#bridge");
      if (calls.length > 0) turns.push({ ...message, content, calls });
      else turns.push({ role: "assistant", content: nonEmpty, echo: message.echo });
    } else {
      if (last === "user" || (last === "tool" && strict))
        turns.push({ role: "assistant", content: prompt("models#bridge") });
      turns.push({ role: "user", content: message.content });
    }
  }
  answerRest();

  if (!system) return turns;
  if (!quirks.has("no-system-role")) return [{ role: "system", content: system }, ...turns];
  return [{ role: "user", content: `${system}\n\n${turns[0]?.content ?? ""}` }, ...turns.slice(1)];
}

function asText({ name, arguments: json }: ToolCall): string {
  return `<tool_call>\n{"name": ${JSON.stringify(name)}, "arguments": ${json}}\n</tool_call>`;
}

/** llama.cpp fails every request whose history holds arguments that it cannot parse. */
function validArguments(json: string): string {
  return isRecord(tryJson(json)) ? json : "{}";
}

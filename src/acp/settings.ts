// Chooses a session's model and effort, and identifies the model that answers.
import type {
  ClientContext,
  SessionConfigOption,
  SetSessionConfigOptionResponse,
} from "@agentclientprotocol/sdk/unstable";
import type { ModelIdentity } from "../core/chat.ts";
import { listed, printable } from "../core/text.ts";
import { hasKnownFamily, modelFamily } from "../models/identity.ts";
import type { Launch } from "./launch.ts";

interface SessionSettings {
  model?: string;
  effort?: string;
}

type Select = Extract<SessionConfigOption, { type: "select" }>;

const CATEGORIES = { model: "model", effort: "thought_level" } as const;

/** Sets what the agent offers, and returns what it then says is in force. The model goes first: efforts depend on it. */
export async function applySettings(
  agent: ClientContext,
  session: { sessionId: string; configOptions?: SessionConfigOption[] | null },
  wanted: SessionSettings,
): Promise<SessionSettings & { caveats: string[] }> {
  const { sessionId } = session;
  let options = session.configOptions ?? [];
  const selector = (key: keyof SessionSettings): Select | undefined =>
    options.find(
      (option): option is Select => option.type === "select" && (option.category ?? option.id) === CATEGORIES[key],
    );
  const caveats: string[] = [];
  for (const key of ["model", "effort"] as const) {
    const [asked, option] = [wanted[key], selector(key)];
    if (!asked || asked === option?.currentValue) continue;
    const choices = option?.options.flatMap((entry) => ("group" in entry ? entry.options : [entry])) ?? [];
    const choice = choices.find(({ value, name }) =>
      [value, name].some((word) => word.toLowerCase() === asked.toLowerCase()),
    );
    const values = choices.map(({ value }) => value);
    const offered = listed(values, 12);
    // A mistyped model must not run as the default one, which may cost far more.
    if (option && !choice && key === "model") throw new Error(`it has no model ${asked}, only ${offered}`);
    if (option && choice) {
      const request = { sessionId, configId: option.id, value: choice.value };
      options =
        (await agent.request<SetSessionConfigOptionResponse>("session/set_config_option", request)).configOptions ?? [];
    }
    if (!choice || selector(key)?.currentValue !== choice.value)
      caveats.push(`The ${key} ${asked} was not applied: the agent offers ${offered || "no choice"}.`);
  }
  return { model: selector("model")?.currentValue, effort: selector("effort")?.currentValue, caveats };
}

/** Recorded in the receipt. */
export interface AgentIdentity extends ModelIdentity {
  agent: string;
  effort?: string;
}

/** The model that answers, according to the agent. The family is empty if nothing reveals it. */
export function identifyAgent(
  { name: agent, served }: Launch,
  { model = "", effort, version = "" }: SessionSettings & { version?: string },
  family?: string,
): AgentIdentity {
  const name = printable(served ?? (hasKnownFamily(model) ? model : [agent, model].filter(Boolean).join("/")));
  // A model called "default" takes its family from an agent called claude.
  const clue = served ?? [model, agent].find(hasKnownFamily);
  family ??= clue ? modelFamily(clue) : "";
  return { name, family, agent: printable(`${agent} ${version}`).trim(), effort: effort && printable(effort) };
}

import type { ModelIdentity } from "../core/chat.ts";
import { printable } from "../core/text.ts";
import { familyOf, hasKnownFamily } from "../models/identity.ts";
import type { Launch } from "./launch.ts";
import type { SessionSettings } from "./settings.ts";

/** The receipt records all of it. */
export interface AgentIdentity extends ModelIdentity {
  agent: string;
  effort?: string;
}

/** Who answers, by what the agent says. The family is empty if nothing reveals it. */
export function identityOf(
  { name: agent, served }: Launch,
  { model = "", effort, version = "" }: SessionSettings & { version?: string },
  family?: string,
): AgentIdentity {
  const name = printable(served ?? (hasKnownFamily(model) ? model : [agent, model].filter(Boolean).join("/")));
  // A model called "default" takes its family from an agent called claude.
  const clue = served ?? [model, agent].find(hasKnownFamily);
  family ??= clue ? familyOf(clue) : "";
  return { name, family, agent: printable(`${agent} ${version}`).trim(), effort: effort && printable(effort) };
}

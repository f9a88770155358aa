import type { AgentIdentity } from "../../acp/identity.ts";
import { NotInstalled } from "../../acp/launch.ts";
import type { Lane } from "../../config/lanes.ts";
import { PawlError } from "../../core/errors.ts";
import { prompt } from "../../core/prompts.ts";
import { clip, printable } from "../../core/text.ts";
import { modelFor } from "../../run/lanes/model.ts";
import { type Check, failure } from "./check.ts";
import type { LaneCheckOptions } from "./lanes.ts";

const REPLY_MS = 600_000;

/** An agent is not installed, fails its handshake, is reachable, or is working: each is a step further. */
export async function checkAgent(lane: Lane, options: LaneCheckOptions): Promise<Check[]> {
  const { connectOnly, signal, emit } = options;
  const model = modelFor({ ...lane, fallback: [] }, options, { emit: () => {} });
  const checks: Check[] = [];
  let step = "reachable";
  try {
    const { agent, name, family, effort } = (await model.facts(signal)).identity as AgentIdentity;
    const using = `${name} (family ${family}${effort ? `, effort ${effort}` : ""})`;
    checks.push({
      name: `${lane.name}:${step}`,
      result: "ok",
      detail: `The agent ${agent} opened a session on ${using}.`,
    });
    if (connectOnly) return checks;

    step = "working";
    emit({ type: "note", text: `Asking ${agent} for a reply.` });
    const messages = [{ role: "user", content: prompt("acp#doctor") } as const];
    const { text } = await model.chat({ messages, signal: AbortSignal.any([signal, AbortSignal.timeout(REPLY_MS)]) });
    // Some agents pass on their provider's error as if it were the answer.
    if (!text.includes(prompt("acp#doctor-answer")))
      throw new PawlError(`The agent answered: ${clip(printable(text), 300) || "nothing"}`);
    checks.push({ name: `${lane.name}:${step}`, result: "ok", detail: "The agent answered a prompt." });
  } catch (error) {
    signal.throwIfAborted();
    const failed = error instanceof NotInstalled ? "installed" : step === "reachable" ? "handshake" : step;
    checks.push({ name: `${lane.name}:${failed}`, ...failure(error, "Try the agent by itself.") });
  }
  return checks;
}

import { NotInstalled } from "../../acp/launch.ts";
import type { AgentIdentity } from "../../acp/settings.ts";
import { parseTextCalls } from "../../agent/text-calls.ts";
import { agentOf, type Lane, panelOf, resolveLane } from "../../config/lanes.ts";
import { type Independence, type Model, type ModelFacts, RequestRefused } from "../../core/chat.ts";
import { PawlError } from "../../core/errors.ts";
import type { Emit } from "../../core/events.ts";
import { prompt } from "../../core/prompts.ts";
import { clip, listed, printable } from "../../core/text.ts";
import type { ModelBackend } from "../../models/backend.ts";
import { connect } from "../../models/connect.ts";
import { Connection } from "../../models/connection.ts";
import { type CalibrationStatus, readCalibration } from "../../review/calibration.ts";
import { type ModelContext, modelFor } from "../../run/lanes/model.ts";
import { resolveSeats, savedPanel } from "../../run/lanes/seats.ts";
import { expectedIndependence, NAME_A_REVIEWER } from "../../run/pipeline.ts";
import { type Check, type CheckResult, failure, ok, warn } from "./check.ts";

interface LaneCheckOptions extends ModelContext {
  /** Sends no completion. */
  connectOnly: boolean;
  signal: AbortSignal;
  emit: Emit;
}

const SMALL_WINDOW = 8192;
const SEE_LOG = "See the server's log.";
const COLD_START_MS = 600_000;

/** Lanes that share a model on one server are checked once. */
export async function checkLanes(options: LaneCheckOptions): Promise<Check[]> {
  const { config } = options;
  const checks: Check[] = [];
  const checked = new Map<string, string>();
  const lanes = [...new Set(["author", "plan", "reviewer", ...Object.keys(config.lanes)])].flatMap((name) => {
    const lane = resolveLane(config.lanes, name);
    const panel = panelOf(lane);
    return panel ? resolveSeats(config, savedPanel(config, panel).seats).map((seat) => seat.lane) : lane;
  });
  for (const lane of lanes) {
    if (lane.escalate) resolveLane(config.lanes, lane.escalate);
    const key = JSON.stringify([lane.model, lane.base_url, lane.api_key, lane.window, lane.headers, lane.body]);
    const same = checked.get(key);
    if (same) checks.push({ name: `${lane.name}:model`, ...ok(`The same as lane ${same}.`) });
    else checks.push(...(await checkLane(lane, options)));
    checked.set(key, same ?? lane.name);
  }
  return [...checks, ...(await checkReview(options))];
}

/** Checks the lane itself: a fallback would hide its faults. Stops at a failure that the later checks depend on. */
export async function checkLane(lane: Lane, options: LaneCheckOptions): Promise<Check[]> {
  if (agentOf(lane)) return checkAgent(lane, options);
  const { connectOnly, signal, emit } = options;
  const named = (findings: Record<string, CheckResult>): Check[] =>
    Object.entries(findings).map(([name, finding]) => ({ name: `${lane.name}:${name}`, ...finding }));
  const model = connect({ ...lane, fallback: [] }, { emit: () => {} });
  let facts: ModelFacts;
  try {
    facts = await model.facts(signal);
  } catch (error) {
    signal.throwIfAborted();
    return named({ reachable: failure(error, SEE_LOG) });
  }
  const connection = Connection.of(lane);
  const backend = await connection.backend(signal);
  const place =
    connection.endpoint.url === backend.title ? backend.title : `${backend.title} at ${connection.endpoint.url}`;
  const found: Record<string, CheckResult> = {
    reachable: ok(`Reached ${place}.`),
    model: checkModel(connection.model, backend),
  };
  // An embedding model neither chats nor needs room for code.
  if (found.model?.result === "fail" || lane.name === "embed") return named(found);
  found.window = checkWindow(facts.window, Boolean(backend.window ?? backend.usualWindow ?? lane.window));
  if (connectOnly) return named(found);
  const text = `Asking ${connection.model} for a reply. A model that is not loaded yet can take minutes.`;
  emit({ type: "note", text });
  return named({ ...found, tools: await checkTools(model, facts, signal) });
}

function checkModel(name: string, { title, identity, listing }: ModelBackend): CheckResult {
  if (listing.served) return ok(printable(`${identity.name} is served (family ${identity.family}).`));
  // Some services take a key for chat that they refuse for the list, so only a request can tell.
  if (listing.unauthorized)
    return warn("The server refused the API key for its list of models.", "If requests fail too, check the key.");
  if (!listing.names) {
    const fix = "If requests fail, check the base URL and the model's name.";
    return { result: "warn", detail: `The server does not list its models, so ${name} may not be one.`, fix };
  }
  return {
    result: "fail",
    detail: printable(`${name} is not served. The server has ${listed(listing.names, 8) || "no models"}.`),
    fix: title === "Ollama" ? `Run \`ollama pull ${name}\`, or name one of those.` : "Name one of those.",
  };
}

function checkWindow(window: number, known: boolean): CheckResult {
  if (!known) {
    const detail = `The server does not give its context window, so Pawl assumes ${window} tokens.`;
    return warn(detail, "Set `window` on the lane.");
  }
  const detail = `Requests get a context window of ${window} tokens.`;
  if (window >= SMALL_WINDOW) return ok(detail);
  return warn(detail, "That holds little code. Give the model 16384 or more, if it allows.");
}

async function checkTools(model: Model, facts: ModelFacts, signal: AbortSignal): Promise<CheckResult> {
  const unable: CheckResult = warn(
    "The model answers, but made no tool call, so Pawl will ask it for plain-text edits.",
    "That works. For tool calls, choose a model trained for them, and switch them on in the server.",
  );
  const parameters = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
  const tools = [{ name: "read", description: prompt("doctor#tool"), parameters }];
  const timeout = AbortSignal.timeout(COLD_START_MS);
  try {
    const { calls, text } = await model.chat({
      messages: [{ role: "user", content: prompt("doctor#request") }],
      ...(facts.tools === false ? { maxTokens: 1 } : { tools }),
      signal: AbortSignal.any([signal, timeout]),
    });
    const called = [...calls, ...parseTextCalls(text).calls].some((call) => JSON.stringify(call).includes("notes.txt"));
    return called ? ok("The model made a tool call.") : unable;
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof RequestRefused && error.kind === "no-tools") return unable;
    const late = new PawlError("No reply came in ten minutes.", "Choose a smaller model.");
    return failure(timeout.aborted ? late : error, SEE_LOG);
  }
}

/** Checks in turn that the agent is installed, completes its handshake, and answers a prompt. */
async function checkAgent(lane: Lane, options: LaneCheckOptions): Promise<Check[]> {
  const { connectOnly, signal, emit } = options;
  const model = modelFor({ ...lane, fallback: [] }, options, { emit: () => {} });
  const checks: Check[] = [];
  let step = "reachable";
  try {
    const { agent, name, family, effort } = (await model.facts(signal)).identity as AgentIdentity;
    const using = `${name} (family ${family}${effort ? `, effort ${effort}` : ""})`;
    checks.push({ name: `${lane.name}:${step}`, ...ok(`The agent ${agent} opened a session on ${using}.`) });
    if (connectOnly) return checks;

    step = "working";
    emit({ type: "note", text: `Asking ${agent} for a reply.` });
    const messages = [{ role: "user", content: prompt("acp#doctor") } as const];
    const limited = AbortSignal.any([signal, AbortSignal.timeout(COLD_START_MS)]);
    const { text } = await model.chat({ messages, signal: limited });
    // Some agents pass on their provider's error as if it were the answer.
    if (!text.includes(prompt("acp#doctor-answer")))
      throw new PawlError(`The agent answered: ${clip(printable(text), 300) || "nothing"}`);
    checks.push({ name: `${lane.name}:${step}`, ...ok("The agent answered a prompt.") });
  } catch (error) {
    signal.throwIfAborted();
    const failed = error instanceof NotInstalled ? "installed" : step === "reachable" ? "handshake" : step;
    checks.push({ name: `${lane.name}:${failed}`, ...failure(error, "Try the agent by itself.") });
  }
  return checks;
}

const CALIBRATE = "Measure it with `pawl calibrate`.";

const INDEPENDENCE: Record<Independence, CheckResult> = {
  independent: ok("The reviewer is of another family than the author."),
  related: warn("The reviewer is of the author's family, so it may share the author's blind spots.", NAME_A_REVIEWER),
  self: warn("The author reviews itself, so only tests can prove a change.", NAME_A_REVIEWER),
};

const CALIBRATION: Record<CalibrationStatus, CheckResult> = {
  passed: ok("The reviewer passed calibration."),
  failed: warn("The reviewer failed calibration, so it can neither approve nor block.", "Choose a stronger one."),
  stale: warn("The reviewer's calibration is stale: its model, prompt or cases changed.", CALIBRATE),
  uncalibrated: warn("The reviewer is uncalibrated.", CALIBRATE),
};

async function checkReview({ config, signal }: LaneCheckOptions): Promise<Check[]> {
  const model = (lane: Lane): Model =>
    modelFor({ ...lane, failFast: true }, { config }, { emit: () => {}, deadline: Date.now() });
  try {
    const independence = await expectedIndependence({ config, signal, model });
    const { identity } = await model(resolveLane(config.lanes, "reviewer")).facts(signal);
    return [
      { name: "review:independence", ...INDEPENDENCE[independence] },
      { name: "review:calibration", ...CALIBRATION[readCalibration(identity)] },
    ];
  } catch {
    signal.throwIfAborted();
    return [{ name: "review:independence", ...warn("It is unknown while a lane is down.", "Fix the lanes above.") }];
  }
}

// An agent as a `Model`: each request is a new session in an empty folder, where it may only read.
import fs from "node:fs";
import PQueue from "p-queue";
import { launchOf } from "../../acp/launch.ts";
import { Session } from "../../acp/session.ts";
import { agentOf, type Lane, resolveLane } from "../../config/lanes.ts";
import type { Config } from "../../config/schema.ts";
import type { Message, Model, ModelFacts } from "../../core/chat.ts";
import { PawlError } from "../../core/errors.ts";
import type { Emit } from "../../core/events.ts";
import { prompt } from "../../core/prompts.ts";
import { type ConnectOptions, connect } from "../../models/connect.ts";
import { familyOf, hasKnownFamily } from "../../models/identity.ts";
import { chooseSandbox } from "../../os/sandbox.ts";
import { inEmptyFolder } from "../../workspace/guest.ts";
import { noteResult } from "./bench.ts";
import { Chain, reached } from "./fallback.ts";
import type { Surroundings } from "./model.ts";

export function agentLaneModel(first: Lane, project: Surroundings, options: ConnectOptions): Model {
  const chain = new Chain(first, options.emit);
  const models = new Map<Lane, Model>();
  async function modelOf(lane: Lane, signal: AbortSignal): Promise<Model> {
    const model = models.get(lane) ?? (agentOf(lane) ? answerer(lane, project, options.emit) : connect(lane, options));
    models.set(lane, model);
    return agentOf(lane) ? model : reached(model, signal);
  }
  return {
    facts: (signal) => chain.attempt(async (lane) => (await modelOf(lane, signal)).facts(signal)),
    chat: (request) => chain.attempt(async (lane) => (await modelOf(lane, request.signal)).chat(request)),
  };
}

/** An agent that does not name its model might run the other side's, and so is never taken for independent of it. */
export function assumedFamily({ lanes }: Config, { name }: Lane): string {
  const other = resolveLane(lanes, ["reviewer", "fast", "verify"].includes(name) ? "author" : "reviewer");
  const asked = agentOf(other);
  const clue = asked ? [asked.model, asked.agent].find((word) => word && hasKnownFamily(word)) : other.model;
  return other.family ?? (clue ? familyOf(clue) : "unknown");
}

function answerer(lane: Lane, { config, repository }: Surroundings, emit: Emit): Model {
  const queue = new PQueue({ concurrency: lane.slots ?? 4 });
  let facts: Promise<ModelFacts> | undefined;

  async function withSession<Result>(use: (session: Session) => Promise<Result>): Promise<Result> {
    const launch = launchOf(lane, config.agents);
    const sandbox = { ...config.sandbox, backend: await chooseSandbox(config.sandbox.backend) };
    return inEmptyFolder({ sandbox, repository }, { ...launch, access: "read" }, async (guest) => {
      const post = { guest, site: guest, access: "read", emit } as const;
      const [turn] = await Promise.allSettled([use(new Session(lane, launch, post, assumedFamily(config, lane)))]);
      if (fs.readdirSync(guest.dir).length > 0)
        throw new PawlError("The agent changed files in a read-only role, so its turn does not count.");
      if (turn.status === "rejected") throw turn.reason;
      return turn.value;
    });
  }

  return {
    facts(signal) {
      facts ??= withSession((session) => session.facts(signal));
      // A handshake that its first caller gave up on says nothing of the agent.
      return facts.catch((error: unknown) => {
        if (!(error instanceof PawlError)) facts = undefined;
        throw error;
      });
    },
    async chat(request) {
      const messages: Message[] = [{ role: "system", content: prompt("acp#no-files") }, ...request.messages];
      const reply = await queue.add(() => withSession((session) => session.chat({ ...request, messages })));
      noteResult(lane, true);
      return reply;
    },
  };
}

// Handles what an agent sends to Pawl: its updates, and its requests for permission, file access and commands.

import path from "node:path";
import {
  type ClientApp,
  client,
  RequestError,
  type SessionUpdate,
  type ToolCallUpdate,
  type ToolKind,
  type UsageUpdate,
} from "@agentclientprotocol/sdk/unstable";
import { explain, type Halt } from "../core/errors.ts";
import type { Emit } from "../core/events.ts";
import { prompt } from "../core/prompts.ts";
import { shellQuote } from "../core/text.ts";
import { type ResolvedPath, resolvePath } from "../tools/paths.ts";
import { inScope } from "../tools/scope.ts";
import { SHELL } from "../tools/shell.ts";
import { type Access, type Arguments, allows, Refusal } from "../tools/tool.ts";
import { subjectLine, type ToolPolicy } from "../tools/toolbox.ts";
import type { SandboxSite } from "../workspace/site.ts";
import type { Terminals } from "./process.ts";

type CallSummary = Pick<ToolCallUpdate, "kind" | "title" | "locations">;

const MAX_CHARS = 4_000_000;

/** What an agent reports while it works on one prompt. */
export class AgentTurn {
  /** Its last message: what it said before a tool call was not its answer. */
  text = "";
  /** What its tools read and wrote. */
  readonly sources: string[] = [];
  context: UsageUpdate | undefined;
  readonly #calls = new Map<string, CallSummary>();
  #isNewMessage = false;
  #charsLeft = MAX_CHARS;

  constructor(
    private readonly emit: Emit,
    private readonly onNewCall: () => void,
  ) {}

  add(update: SessionUpdate): void {
    if (update.sessionUpdate === "usage_update") this.context = { ...update, cost: update.cost ?? this.context?.cost };
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") this.#addCall(update);
    if (update.sessionUpdate !== "agent_message_chunk" || update.content.type !== "text" || !update.content.text)
      return;
    if (this.#isNewMessage) this.text = "";
    this.#isNewMessage = false;
    if (this.text.length < MAX_CHARS) this.text += update.content.text;
  }

  /** Merges an update with the earlier ones for the same call, as each holds only what changed. */
  describeCall({ toolCallId, kind, title, locations }: ToolCallUpdate): CallSummary {
    const known = this.#calls.get(toolCallId);
    return { kind: kind ?? known?.kind, title: title ?? known?.title, locations: locations ?? known?.locations };
  }

  addSource(source: string): void {
    this.#charsLeft -= source.length;
    if (this.#charsLeft > 0) this.sources.push(source);
  }

  #addCall(update: ToolCallUpdate): void {
    const call = this.describeCall(update);
    if (!this.#calls.has(update.toolCallId)) {
      this.#isNewMessage = true;
      this.onNewCall();
    }
    this.#calls.set(update.toolCallId, call);
    for (const part of update.content ?? []) {
      if (part.type === "diff") this.addSource(part.newText);
      if (part.type === "content" && part.content.type === "text") this.addSource(part.content.text);
    }
    if (update.status !== "completed" && update.status !== "failed") return;
    const subject = subjectLine(call.title);
    this.emit({ type: "tool", name: call.kind ?? "other", subject, ok: update.status === "completed" });
  }
}

/** Where an agent works, and what it may do there. */
export interface SessionContext extends ToolPolicy {
  /** Runs the agent itself. The commands that it asks for run in `site`, without its login and network. */
  agentSite: SandboxSite;
  /** The reason to stop, if a turn that has cost this many dollars is over budget. */
  overspent?(cost: number): Halt | undefined;
}

/** Maps ACP's tool kinds to the names that guards know. Any other kind needs write access. */
const KINDS: Partial<Record<ToolKind, [tool: string, needs: Access]>> = {
  read: ["read", "read"],
  search: ["search", "read"],
  think: ["think", "read"],
  fetch: ["fetch", "read"],
  execute: ["shell", "exec"],
  edit: ["edit", "write"],
};
const MAX_MEGABYTES = 16;

/** File requests are carried out in the sandbox, as the agent could swap a checked path for a link meanwhile. */
export function createClient(
  session: SessionContext,
  turn: () => AgentTurn | undefined,
  terminals: Terminals,
  signal: AbortSignal,
): ClientApp {
  const { agentSite, scope = [] } = session;
  const quotedPath = (file: ResolvedPath): string => shellQuote(path.join(agentSite.root, file.path));

  function resolve(name: string, needs: Access): ResolvedPath {
    const file = resolvePath(name, { site: agentSite, signal });
    if (needs === "write" && !inScope(file.path, scope))
      throw new Refusal("out-of-scope", { path: file.path, scope: scope.join(", ") });
    return file;
  }

  async function permit(name: string, needs: Access, input: Arguments): Promise<void> {
    if (!allows(session.access, needs)) throw new Error(prompt("acp#not-allowed"));
    const reason = await session.guard?.({ name, arguments: input });
    if (reason !== undefined) throw new Refusal("guarded", { reason });
  }

  /** Turns a refusal into a protocol error, whose message the agent's model reads. */
  function withRefusals<Params, Result>(
    handle: (params: Params) => Promise<Result> | Result,
  ): (context: { params: Params }) => Promise<Result> {
    return async ({ params }) => {
      try {
        return await handle(params);
      } catch (error) {
        throw error instanceof RequestError ? error : new RequestError(-32602, explain(error));
      }
    };
  }

  return client({ name: "pawl" })
    .onNotification("session/update", ({ params }) => turn()?.add(params.update))
    .onRequest("session/request_permission", async ({ params: { toolCall, options } }) => {
      const { kind, title, locations } = turn()?.describeCall(toolCall) ?? toolCall;
      const [name, needs] = KINDS[kind ?? "other"] ?? [kind ?? "other", "write"];
      const checkAll = async (): Promise<void> => {
        const files = (locations ?? []).map((location) => resolve(location.path, needs).path);
        const input = { ...(needs === "exec" && { command: title }), ...Object(toolCall.rawInput) };
        if (files.length === 0) await permit(name, needs, input);
        for (const file of files) await permit(name, needs, { ...input, path: file });
      };
      const [checked] = await Promise.allSettled([checkAll()]);
      // Never answer "always": the agent would save that in its own settings.
      const option = options.find(
        ({ kind }) => kind === (checked.status === "fulfilled" ? "allow_once" : "reject_once"),
      );
      return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
    })
    .onRequest(
      "fs/read_text_file",
      withRefusals(async ({ path: name, line, limit }) => {
        const file = resolve(name, "read");
        await permit("read", "read", { path: file.path });
        if (file.kind === "missing") throw RequestError.resourceNotFound(name);
        const chunks: Buffer[] = [];
        const command = `head -c ${MAX_MEGABYTES * 2 ** 20 + 1} ${quotedPath(file)}`;
        const { code, output } = await agentSite.run(command, { signal, onOutput: (chunk) => chunks.push(chunk) });
        if (code !== 0) throw new Error(output.trim());
        const bytes = Buffer.concat(chunks);
        if (bytes.length > MAX_MEGABYTES * 2 ** 20)
          throw new Refusal("too-large", { path: file.path, megabytes: MAX_MEGABYTES });
        const from = Math.max(1, line ?? 1) - 1;
        const lines = bytes.toString().split(/(?<=\n)/);
        const content = lines.slice(from, limit ? from + limit : undefined).join("");
        turn()?.addSource(content);
        return { content };
      }),
    )
    .onRequest(
      "fs/write_text_file",
      withRefusals(async ({ path: name, content }) => {
        const file = resolve(name, "write");
        await permit("write", "write", { path: file.path, content });
        const command = `mkdir -p ${quotedPath({ ...file, path: path.dirname(file.path) })} && cat > ${quotedPath(file)}`;
        const { code, output } = await agentSite.run(command, { signal, input: content });
        if (code !== 0) throw new Error(output.trim());
        turn()?.addSource(content);
        return {};
      }),
    )
    .onRequest(
      "terminal/create",
      withRefusals(async ({ command: program, args = [], env = [], cwd, outputByteLimit }) => {
        // Agents send a whole command line where they have no arguments.
        const command = args.length > 0 ? [program, ...args].map(shellQuote).join(" ") : program;
        const folder = resolve(cwd ?? ".", "exec").path;
        await permit("shell", "exec", { command });
        // Set the variables inside the sandbox. Outside, they would affect the programs that build it.
        const variables = env.map(({ name, value }) => `${name}=${value}`);
        const words = ["env", "--", ...variables, SHELL, "-c", "--", command];
        return { terminalId: terminals.start(words.map(shellQuote).join(" "), folder, outputByteLimit ?? undefined) };
      }),
    )
    .onRequest("terminal/output", ({ params }) => terminals.output(params.terminalId))
    .onRequest("terminal/wait_for_exit", ({ params }) => terminals.wait(params.terminalId))
    .onRequest("terminal/kill", ({ params }) => terminals.kill(params.terminalId))
    .onRequest("terminal/release", ({ params }) => terminals.release(params.terminalId));
}

// What an agent may ask of Pawl: leave to use a tool, a file, or a command.
import path from "node:path";
import { type ClientApp, client, RequestError, type ToolKind } from "@agentclientprotocol/sdk/unstable";
import { explain, type Halt } from "../core/errors.ts";
import { prompt } from "../core/prompts.ts";
import type { Site } from "../core/site.ts";
import { shellQuote } from "../core/text.ts";
import { locate, type ResolvedPath } from "../tools/places.ts";
import { inScope } from "../tools/scope.ts";
import { ACCESS, type Access, type Arguments, Refusal } from "../tools/tool.ts";
import type { ToolPolicy } from "../tools/toolbox.ts";
import type { Guest } from "../workspace/guest.ts";
import type { Terminals } from "./terminals.ts";
import type { AgentTurn } from "./turn.ts";

/** Where an agent works, and what it may do there. */
export interface SessionContext extends ToolPolicy {
  /** Runs the agent. */
  guest: Guest;
  /** Runs the commands that it asks for, without its login and network. */
  site: Site;
  scope?: readonly string[];
  /** Why a turn that has cost this many dollars may not go on, if it may not. */
  overspent?(cost: number): Halt | undefined;
}

/** Each kind of an agent's tool, as the tool of Pawl's that a guard knows. Any other kind may write. */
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
export function serve(
  post: SessionContext,
  turn: () => AgentTurn | undefined,
  terminals: Terminals,
  signal: AbortSignal,
): ClientApp {
  const { guest, scope = [] } = post;
  const inside = (place: ResolvedPath): string => shellQuote(path.join(guest.root, place.path));

  function find(name: string, needs: Access): ResolvedPath {
    const place = locate(name, { site: guest, scope, room: 0, signal });
    if (needs === "write" && !inScope(place.path, scope))
      throw new Refusal("out-of-scope", { path: place.path, scope: scope.join(", ") });
    return place;
  }

  async function permit(name: string, needs: Access, input: Arguments): Promise<void> {
    if (ACCESS.indexOf(needs) > ACCESS.indexOf(post.access)) throw new Error(prompt("acp#not-allowed"));
    const reason = await post.guard?.({ name, arguments: input });
    if (reason !== undefined) throw new Refusal("guarded", { reason });
  }

  /** The agent's model reads why a request was refused. */
  function refusing<Params, Result>(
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
      const { kind, title, locations } = turn()?.recall(toolCall) ?? toolCall;
      const [name, needs] = KINDS[kind ?? "other"] ?? [kind ?? "other", "write"];
      const judge = async (): Promise<void> => {
        const files = (locations ?? []).map((location) => find(location.path, needs).path);
        const input = { ...(needs === "exec" && { command: title }), ...Object(toolCall.rawInput) };
        if (files.length === 0) await permit(name, needs, input);
        for (const file of files) await permit(name, needs, { ...input, path: file });
      };
      const [judged] = await Promise.allSettled([judge()]);
      // An answer for always would be saved in the agent's own settings.
      const option = options.find(
        ({ kind }) => kind === (judged.status === "fulfilled" ? "allow_once" : "reject_once"),
      );
      return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
    })
    .onRequest(
      "fs/read_text_file",
      refusing(async ({ path: name, line, limit }) => {
        const place = find(name, "read");
        await permit("read", "read", { path: place.path });
        if (place.kind === "missing") throw RequestError.resourceNotFound(name);
        const chunks: Buffer[] = [];
        const command = `head -c ${MAX_MEGABYTES * 2 ** 20 + 1} ${inside(place)}`;
        const { code, output } = await guest.run(command, { signal, onOutput: (chunk) => chunks.push(chunk) });
        if (code !== 0) throw new Error(output.trim());
        const bytes = Buffer.concat(chunks);
        if (bytes.length > MAX_MEGABYTES * 2 ** 20)
          throw new Refusal("too-large", { path: place.path, megabytes: MAX_MEGABYTES });
        const from = Math.max(1, line ?? 1) - 1;
        const lines = bytes.toString().split(/(?<=\n)/);
        const content = lines.slice(from, limit ? from + limit : undefined).join("");
        turn()?.keep(content);
        return { content };
      }),
    )
    .onRequest(
      "fs/write_text_file",
      refusing(async ({ path: name, content }) => {
        const place = find(name, "write");
        await permit("write", "write", { path: place.path, content });
        const command = `mkdir -p ${inside({ ...place, path: path.dirname(place.path) })} && cat > ${inside(place)}`;
        const { code, output } = await guest.run(command, { signal, input: content });
        if (code !== 0) throw new Error(output.trim());
        turn()?.keep(content);
        return {};
      }),
    )
    .onRequest(
      "terminal/create",
      refusing(async ({ command: program, args = [], env = [], cwd, outputByteLimit }) => {
        // Agents send a whole command line where they have no arguments.
        const command = args.length > 0 ? [program, ...args].map(shellQuote).join(" ") : program;
        const folder = find(cwd ?? ".", "exec").path;
        await permit("shell", "exec", { command });
        // Its variables are set inside the sandbox: outside, they would steer the programs that build it.
        const words = [
          "env",
          "--",
          ...env.map(({ name, value }) => `${name}=${value}`),
          "/bin/sh",
          "-c",
          "--",
          command,
        ];
        return { terminalId: terminals.start(words.map(shellQuote).join(" "), folder, outputByteLimit ?? undefined) };
      }),
    )
    .onRequest("terminal/output", ({ params }) => terminals.output(params.terminalId))
    .onRequest("terminal/wait_for_exit", ({ params }) => terminals.wait(params.terminalId))
    .onRequest("terminal/kill", ({ params }) => terminals.kill(params.terminalId))
    .onRequest("terminal/release", ({ params }) => terminals.release(params.terminalId));
}

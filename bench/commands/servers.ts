// The least of a client for each of `pawl serve`'s protocols, so that the time is the server's.
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Stage } from "./stage.ts";

export interface Client {
  /** Throws on an error. */
  send(what: string, body?: object): Promise<unknown>;
  close(): Promise<unknown>;
}

export async function overHttp(stage: Stage): Promise<Client> {
  const child = stage.start("serve", "--http", "--port", "0", "--trust", ".", "--allow-writes");
  const [, url, token] = /(http:\S+) with the token (\S+)/.exec((await once(child.stderr, "data"))[0]) ?? [];
  return {
    async send(route, body) {
      const headers = { authorization: `Bearer ${token}` };
      const response = await fetch(url + route, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
      const text = await response.text();
      if (!response.ok || /"status":"error"|"verdict":"unknown"/.test(text)) throw new Error(`${route}: ${text}`);
    },
    close: closerOf(child),
  };
}

export async function overMcp(stage: Stage): Promise<Client> {
  const child = stage.start("serve", "--mcp", "--trust", ".");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const tell = (message: object): boolean => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let id = 0;
  async function send(method: string, params?: object): Promise<void> {
    tell({ id: ++id, method, params });
    const { value } = await lines.next();
    const { result } = JSON.parse(value);
    if (!result || result.isError) throw new Error(`${method}: ${value}`);
  }
  await send("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  });
  tell({ method: "notifications/initialized" });
  return { send, close: closerOf(child) };
}

function closerOf(server: ChildProcess): Client["close"] {
  process.on("exit", () => server.kill());
  return async () => server.kill() && once(server, "exit");
}

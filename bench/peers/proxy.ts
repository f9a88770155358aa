// Stands between every agent and llama-server, and notes each completion with the server's own token counts.
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Exchange {
  messages: unknown[];
  reply: string;
  /** Prompt tokens that came from the server's cache, those that it had to read, and tokens written. */
  cached: number;
  read: number;
  written: number;
}

export interface Proxy {
  url: string;
  /** The completions since it was last asked. */
  take(): Exchange[];
  close(): void;
}

export async function openProxy(upstream: string): Promise<Proxy> {
  const exchanges: Exchange[] = [];

  async function forward(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    let body = await text(incoming);
    const exchange: Exchange = { messages: [], reply: "", cached: 0, read: 0, written: 0 };
    if (incoming.url?.endsWith("/chat/completions")) {
      const asked = JSON.parse(body);
      // Counts in every chunk, so that a reply which an agent cuts short is counted too.
      body = JSON.stringify({ ...asked, timings_per_token: true });
      exchange.messages = asked.messages;
      exchanges.push(exchange);
    }
    const options = { method: incoming.method, headers: { "content-type": "application/json" }, agent: false };
    const sent = request(new URL(incoming.url ?? "/", upstream), options).end(body);
    outgoing.on("close", () => sent.destroy());
    const [answer] = (await once(sent, "response")) as [IncomingMessage];
    outgoing.writeHead(answer.statusCode ?? 502, { "content-type": answer.headers["content-type"] ?? "text/plain" });
    let rest = "";
    for await (const chunk of answer.setEncoding("utf8")) {
      outgoing.write(chunk);
      const lines = (rest + chunk).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) note(exchange, line);
    }
    note(exchange, rest);
    outgoing.end();
  }

  const server = createServer((incoming, outgoing) => forward(incoming, outgoing).catch(() => outgoing.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    take: () => exchanges.splice(0),
    close: () => server.close().closeAllConnections(),
  };
}

function note(exchange: Exchange, line: string): void {
  if (!line.includes('"choices"')) return;
  const { choices, timings } = JSON.parse(line.replace(/^data: /, ""));
  const said = choices[0]?.delta ?? choices[0]?.message;
  exchange.reply += said?.content ?? "";
  for (const call of said?.tool_calls ?? [])
    exchange.reply += (call.function.name ?? "") + (call.function.arguments ?? "");
  if (timings)
    Object.assign(exchange, { cached: timings.cache_n, read: timings.prompt_n, written: timings.predicted_n });
}

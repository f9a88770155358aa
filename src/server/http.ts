import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { streamSSE } from "hono/streaming";
import { Counter, Gauge, Histogram, Registry } from "prom-client";
import * as z from "zod";
import { explain, Halt, PawlError } from "../core/errors.ts";
import { follow, namedRun, readableLogs, readableRuns, statusFromLog } from "../run/log/catalog.ts";
import type { LogEntry } from "../run/log/log.ts";
import type { Caller } from "../run/project.ts";
import { type Endpoint, endpoints, Forbidden, invoke, mayRead, type Permissions, requireAccess } from "./endpoints.ts";

const MAX_BODY_BYTES = 2 * 2 ** 20;
const MAX_CALLS = 32;
/** Guards against DNS rebinding. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** Serves on loopback until the caller's signal aborts. */
export async function serveHttp(permissions: Permissions, port: number, caller: Caller): Promise<void> {
  const given = process.env.PAWL_HTTP_TOKEN;
  if (given && !/^[\w.~+/-]{16,}=*$/.test(given))
    throw new PawlError("PAWL_HTTP_TOKEN must be at least 16 letters or digits.", "Unset it to have one made.");
  const token = given || randomBytes(24).toString("base64url");
  const calls = new Set<Promise<unknown>>();
  const { fetch } = routes(permissions, token, calls, caller.signal);
  const server = createAdaptorServer({ fetch, overrideGlobalObjects: false }) as Server;
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error) => {
    throw new PawlError(`Port ${port} cannot be used: ${explain(error)}.`, "Choose another with --port.");
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  caller.emit({ type: "note", text: `Serving on ${url} with the token ${given ? "in PAWL_HTTP_TOKEN" : token}` });
  if (!caller.signal.aborted) await once(caller.signal, "abort");
  await Promise.allSettled(calls);
  server.close().closeAllConnections();
}

function routes(permissions: Permissions, token: string, calls: Set<Promise<unknown>>, closing: AbortSignal): Hono {
  const metrics = new Metrics();
  const app = new Hono();
  app.use(async (context, next) => {
    if (!LOOPBACK_HOST.test(context.req.header("host") ?? ""))
      throw new Forbidden("The Host header must name loopback.");
    await next();
  });
  app.use(bearerAuth({ token }), bodyLimit({ maxSize: MAX_BODY_BYTES }));

  const describe = ({ command, input, writes }: Endpoint): object => ({
    path: routeFor(command.name),
    summary: command.summary,
    writes,
    input: z.toJSONSchema(input, { io: "input" }),
  });
  app.get("/commands", (context) => context.json({ commands: endpoints().map(describe) }));
  for (const endpoint of endpoints()) {
    app.post(routeFor(endpoint.command.name), async (context) => {
      const input = parseBody(await context.req.text());
      if (calls.size >= MAX_CALLS)
        throw new HTTPException(429, { message: `${MAX_CALLS} calls are in flight already.` });
      const hungUp = new AbortController();
      context.req.raw.signal.addEventListener("abort", () =>
        hungUp.abort(new Halt("interrupt", "The caller hung up.")),
      );
      const signal = AbortSignal.any([closing, hungUp.signal]);
      const call = invoke(endpoint, input, permissions, { signal, emit: () => {} });
      calls.add(call);
      return context.json(await call.finally(() => calls.delete(call)));
    });
  }

  app.get("/runs", (context) => context.json({ runs: [...readableRuns(({ root }) => mayRead(root, permissions))] }));
  app.get("/runs/:id/events", (context) => {
    const { id, root } = namedRun(context.req.param("id"));
    requireAccess(root, permissions, false);
    return streamSSE(context, async (stream) => {
      const gone = new AbortController();
      stream.onAbort(() => gone.abort());
      try {
        for await (const entry of follow(id, gone.signal))
          await stream.writeSSE({ event: entry.type, data: JSON.stringify(entry) });
      } catch (error) {
        await stream.writeSSE({ event: "error", data: JSON.stringify({ reason: explain(error) }) });
      }
    });
  });
  app.get("/metrics", async (context) =>
    context.text(await metrics.scrape(), 200, { "content-type": metrics.contentType }),
  );

  app.notFound((context) =>
    context.json({ status: "error", reason: "There is no such route. GET /commands lists them." }, 404),
  );
  app.onError((error, context) => {
    if (error instanceof HTTPException && error.status === 401) context.header("www-authenticate", "Bearer");
    const status = httpStatus(error);
    const fallback = status === 413 ? "The body is over 2 MiB." : "Send the token as `Authorization: Bearer <token>`.";
    return context.json({ status: "error", reason: explain(error) || fallback }, status);
  });
  return app;
}

function httpStatus(error: Error): HTTPException["status"] {
  if (error instanceof HTTPException) return error.status;
  if (error instanceof Forbidden) return 403;
  return error instanceof PawlError ? 400 : 500;
}

const routeFor = (command: string): string => `/commands/${command.replace(" ", "/")}`;

function parseBody(text: string): unknown {
  try {
    return JSON.parse(text.trim() || "{}");
  } catch (error) {
    throw new PawlError(`The body is not JSON: ${explain(error)}.`);
  }
}

/** All of this user's runs, from their logs. Each is counted once, when it has ended. No label holds an id or a path. */
class Metrics {
  readonly #registry = new Registry();
  readonly contentType: string = this.#registry.contentType;
  readonly #counted = new Set<string>();
  readonly #runs = this.#counter("pawl_runs_total", "Runs that have ended.", "kind", "status");
  readonly #gates = this.#counter("pawl_gate_verdicts_total", "Verdicts of gates.", "gate", "result");
  readonly #tokens = this.#counter("pawl_tokens_total", "Tokens sent and received.", "lane", "model", "direction");
  readonly #cost = this.#counter("pawl_cost_dollars_total", "Cost, where a price is known.", "lane", "model");
  readonly #running = new Gauge({ name: "pawl_runs_running", help: "Runs in progress.", registers: [this.#registry] });
  readonly #duration = new Histogram({
    name: "pawl_run_duration_seconds",
    help: "How long runs took.",
    labelNames: ["kind"],
    buckets: [10, 30, 60, 300, 900, 3600, 14_400],
    registers: [this.#registry],
  });

  scrape(): Promise<string> {
    let running = 0;
    for (const log of readableLogs(({ id }) => !this.#counted.has(id))) {
      const status = statusFromLog(log);
      if (status === "running") running += 1;
      else this.#count(log, status);
    }
    this.#running.set(running);
    return this.#registry.metrics();
  }

  #count([start, ...entries]: LogEntry[], status: string): void {
    if (start?.type !== "started") return;
    const { id, kind } = start;
    this.#counted.add(id);
    this.#runs.inc({ kind, status });
    for (const entry of entries) {
      if (entry.type === "ended") this.#duration.observe({ kind }, (entry.at - start.at) / 1000);
      if (entry.type === "gate") this.#gates.inc({ gate: entry.name, result: entry.result });
      if (entry.type !== "reply") continue;
      const labels = { lane: entry.lane, model: entry.model.name.replace(/^.*\//, "") };
      this.#tokens.inc({ ...labels, direction: "input" }, entry.usage.inputTokens);
      this.#tokens.inc({ ...labels, direction: "output" }, entry.usage.outputTokens);
      this.#cost.inc(labels, entry.usage.cost);
    }
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.#registry] });
  }
}

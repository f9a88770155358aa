// Runs an agent's process, and speaks the protocol over its standard input and output.
import { PassThrough, Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { type ClientApp, type ClientContext, ndJsonStream, RequestError } from "@agentclientprotocol/sdk/unstable";
import { explain } from "../core/errors.ts";
import { clip, printable, shellQuote } from "../core/text.ts";
import type { SandboxSite } from "../workspace/site.ts";
import type { Launch } from "./launch.ts";

/** Time to save its session once its input has closed. */
const GRACE_MS = 3000;
const STDERR_CHARS = 4000;

/**
 * Starts the agent, passes it to `use`, and returns only when none of its processes is left. A failure is thrown as a
 * plain `Error` in the agent's own words, with the first error as its cause.
 */
export async function withAgentProcess<Result>(
  launch: Launch,
  { agentSite, client, signal }: { agentSite: SandboxSite; client: ClientApp; signal: AbortSignal },
  use: (agent: ClientContext) => Promise<Result>,
): Promise<Result> {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const kill = new AbortController();
  let stderr = "";
  const exited = agentSite.run(`exec ${launch.argv.map(shellQuote).join(" ")}`, {
    input,
    env: launch.env,
    signal: AbortSignal.any([signal, kill.signal]),
    onOutput(chunk, stream) {
      if (stream === "stderr") stderr = (stderr + chunk).slice(-STDERR_CHARS);
      else if (output.writable) output.write(chunk);
    },
  });
  const connection = client.connect(ndJsonStream(Writable.toWeb(input), Readable.toWeb(output) as ReadableStream));
  let exitReason: string | undefined;
  // Ending its output fails every pending call, once the answers that it did send have been read.
  const gone = exited
    .then(({ code }) => `it exited with code ${code}. ${stderr.trim()}`.trim(), explain)
    .then((reason) => {
      exitReason = reason;
      output.end();
    });
  try {
    return await use(connection.agent);
  } catch (error) {
    signal.throwIfAborted();
    const message = error instanceof RequestError ? describe(error) : (exitReason ?? explain(error));
    const withoutKeys = launch.secrets.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), message);
    throw new Error(clip(printable(withoutKeys), 1000), { cause: error });
  } finally {
    input.end();
    await Promise.race([gone, sleep(GRACE_MS, undefined, { ref: false })]);
    kill.abort();
    await gone;
    connection.close();
  }
}

function describe({ message, data }: RequestError): string {
  return data === undefined ? message : `${message} ${JSON.stringify(data)}`;
}

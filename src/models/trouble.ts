import { RequestRefused } from "../core/chat.ts";
import { errorCode, PawlError } from "../core/errors.ts";
import { quotable } from "./endpoint.ts";
import { classify, describeNetwork, ServerError, Transient } from "./failures.ts";
import type { Link } from "./link.ts";

/** A server that was never there is a mistake to report at once; one that was there may be restarting. */
const RETRIES = { neverReached: 2, gone: 8, interrupted: 5 };

/** What a failed request means for its caller: a `Transient`, a `RequestRefused` or a `PawlError`. */
export function diagnose(link: Link, error: unknown): Error {
  if (error instanceof PawlError || error instanceof RequestRefused) return error;
  const { endpoint, model, queue } = link;
  if (!(error instanceof ServerError)) {
    if (errorCode(error) === "ERR_INVALID_CHAR")
      return new PawlError(`The API key for ${endpoint.url} holds a character that no key has.`, "Copy it again.");
    const cause = link.reached ? `Lost ${model} at` : "Cannot reach";
    const message = `${cause} ${endpoint.url} (${quotable(endpoint, describeNetwork(error))}).`;
    const state = !link.reached ? "neverReached" : errorCode(error) === "ECONNREFUSED" ? "gone" : "interrupted";
    const fix = "Check that the server is running, and that the base URL is right.";
    return new Transient(message, RETRIES[state], new PawlError(message, fix));
  }

  const { kind, retries, cause = "could not take the request", fix } = classify(error);
  const message = `The server of ${model} at ${endpoint.url} ${cause} (${quotable(endpoint, error.message)}).`;
  // The slots of llama.cpp can share one pool of context, which a request may have to itself.
  if (kind === "crowded") queue.concurrency = 1;
  const instead = { crowded: "overflow", overflow: "overflow", garbled: "no-tools", "no-tools": "no-tools" } as const;
  const final =
    kind in instead ? new RequestRefused(instead[kind as keyof typeof instead], message) : new PawlError(message, fix);
  return retries ? new Transient(message, retries, final, error.retryAfterMs) : final;
}

// How other processes reach a live run: through files in its folder, so that it may share its process with others.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Halt } from "../../core/errors.ts";
import { tail } from "./log.ts";

const MAIL_VERSION = 1;
const POLL_MS = 200;

const inboxFile = (dir: string): string => path.join(dir, "inbox.jsonl");
const stopFile = (dir: string): string => path.join(dir, "stop");
const captureFile = (dir: string): string => path.join(dir, "capture");

export function post(dir: string, text: string): void {
  fs.appendFileSync(inboxFile(dir), `${JSON.stringify({ v: MAIL_VERSION, text })}\n`);
}

/** Each call of the result gives the messages that have come since the last. */
export function openInbox(dir: string): () => string[] {
  const newLines = tail(inboxFile(dir));
  return () => newLines().map((line) => JSON.parse(line).text);
}

export function unread(dir: string, received: ReadonlySet<string>): string[] {
  return openInbox(dir)().filter((text) => !received.has(text));
}

export function askToStop(dir: string): void {
  fs.writeFileSync(stopFile(dir), "");
}

/** Aborts `controller` when the run is asked to stop. Returns the polling timer. */
export function watchForStop(dir: string, controller: AbortController): NodeJS.Timeout {
  const poll = (): void => {
    if (fs.existsSync(stopFile(dir))) controller.abort(new Halt("interrupt", "Stopped by `pawl stop`."));
  };
  return setInterval(poll, POLL_MS).unref();
}

/** Asks a live run to log its author's files as they are now, and waits a few seconds for that. */
export async function requestCapture(dir: string): Promise<void> {
  fs.writeFileSync(captureFile(dir), "");
  for (let polls = 0; polls < 15 && fs.existsSync(captureFile(dir)); polls++) await sleep(POLL_MS);
  fs.rmSync(captureFile(dir), { force: true });
}

/** While `work` runs, answers each `requestCapture`, so that `pawl show --diff` sees the files as they are. */
export async function withLiveDiff<Result>(
  dir: string,
  capture: () => Promise<unknown>,
  work: Promise<Result>,
): Promise<Result> {
  let busy: Promise<unknown> | undefined;
  const done = (): void => {
    busy = undefined;
    fs.rmSync(captureFile(dir), { force: true });
  };
  const timer = setInterval(() => {
    if (fs.existsSync(captureFile(dir))) busy ??= capture().then(done, done);
  }, POLL_MS).unref();
  return work.finally(() => {
    clearInterval(timer);
    return busy;
  });
}

// How other processes reach a live run: through files in its folder, so that it may share its process with others.
import fs from "node:fs";
import path from "node:path";
import { Halt } from "../../core/errors.ts";
import { tail } from "./tail.ts";

const MAIL_VERSION = 1;
const POLL_MS = 200;

const inboxFile = (dir: string): string => path.join(dir, "inbox.jsonl");
const stopFile = (dir: string): string => path.join(dir, "stop");

export function post(dir: string, text: string): void {
  fs.appendFileSync(inboxFile(dir), `${JSON.stringify({ v: MAIL_VERSION, text })}\n`);
}

/** Each call of the result gives the messages that have come since the last. */
export function openInbox(dir: string): () => string[] {
  const newLines = tail(inboxFile(dir));
  return () => newLines().map((line) => JSON.parse(line).text);
}

export function unread(dir: string, heard: ReadonlySet<string>): string[] {
  return openInbox(dir)().filter((text) => !heard.has(text));
}

export function askToStop(dir: string): void {
  fs.writeFileSync(stopFile(dir), "");
}

/** Aborts `controller` when the run is asked to stop. Returns the timer that looks. */
export function heedStop(dir: string, controller: AbortController): NodeJS.Timeout {
  const look = (): void => {
    if (fs.existsSync(stopFile(dir))) controller.abort(new Halt("interrupt", "Stopped by `pawl stop`."));
  };
  return setInterval(look, POLL_MS).unref();
}

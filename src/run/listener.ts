import type { Emit } from "../core/events.ts";
import { openInbox } from "./log/mailbox.ts";

/** Opens an inbox for one conversation: first all that the user has said to the run, and then what is new. */
export type Listen = () => () => string[];

/** Reads the mail of the runs in `dirs`, and tells of each message once. */
export function listenerAt(dirs: string[], emit: Emit): Listen {
  const inboxes = dirs.map(openInbox);
  const said: string[] = [];
  return () => {
    let told = 0;
    return () => {
      for (const text of inboxes.flatMap((read) => read())) {
        said.push(text);
        emit({ type: "message", text });
      }
      const news = said.slice(told);
      told = said.length;
      return news;
    };
  };
}

import { listed, plural } from "../core/text.ts";
import { parseDiff } from "../review/excerpts.ts";
import type { Gate } from "./gate.ts";

const MARKER = /\b(TODO|FIXME)\b/;

/** Lists the TODO and FIXME markers that a change adds. One that only moved is not new. */
export const todosGate: Gate = {
  name: "todos",
  async judge({ tree }, { trees, start }) {
    const marked = parseDiff(await trees.diff(start, tree)).flatMap(({ path, rows }) =>
      rows.flatMap(({ mark, line, text }) => {
        const at = text.search(MARKER);
        return at < 0 ? [] : [{ mark, place: `${path}:${line}`, note: text.slice(at).trim() }];
      }),
    );
    const removed = new Map<string, number>();
    for (const { mark, note } of marked) if (mark === "-") removed.set(note, (removed.get(note) ?? 0) + 1);
    const places: string[] = [];
    for (const { place, note } of marked.filter(({ mark }) => mark === "+")) {
      const left = removed.get(note) ?? 0;
      if (left > 0) removed.set(note, left - 1);
      else places.push(place);
    }
    if (places.length === 0) return { result: "pass", effect: "advise", detail: "no new TODO or FIXME" };
    const detail = `${plural(places.length, "new TODO or FIXME marker")}: ${listed(places, 10)}`;
    return { result: "fail", effect: "advise", detail };
  },
};

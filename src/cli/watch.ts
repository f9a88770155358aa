import { emitKeypressEvents, type Key } from "node:readline";
import { explain } from "../core/errors.ts";
import { renderRows } from "../features/background/command.ts";
import { stopRun } from "../features/background/stop.ts";
import { showCommand } from "../features/runs/command.ts";
import { listRuns, type RunRow } from "../run/log/catalog.ts";
import type { Caller } from "../run/project.ts";
import type { Screen } from "./screen.ts";

const REFRESH_MS = 1000;
const KEYS = { table: "↑↓ enter · d diff · s stop · q quit", page: "q back · ↑↓ space scroll" };

/** `pawl ps --watch`: the table of runs, live. A run that ends stays in it. */
export async function watchRuns(screen: Screen, caller: Caller, all: boolean): Promise<void> {
  const { stdin } = process;
  const seen = new Set<string>();
  let rows: RunRow[] = [];
  let selected: string | undefined;
  let page: { lines: string[]; top: number } | undefined;
  let [notice, isAskingToStop] = ["", false];
  const height = (): number => Math.max(1, (screen.stream.rows || 24) - 2);
  const position = (): number => rows.findIndex(({ id }) => id === selected);

  function refresh(): void {
    rows = listRuns(all, seen);
    for (const { id, parent } of rows) if (!parent) seen.add(id);
    if (position() < 0) selected = rows[0]?.id;
    draw();
  }

  function draw(): void {
    const [footer = ""] = screen.asData(notice || screen.paint("dim", KEYS[page ? "page" : "table"])).split("\n");
    const [header = "", ...lines] = renderRows(rows, screen.paint, screen.columns - 2).map((line, at) =>
      screen.asData(`${at > 0 && rows[at - 1]?.id === selected ? ">" : " "} ${line}`),
    );
    const top = page?.top ?? Math.max(0, position() - height() + 1);
    screen.page([page ? "" : header, ...(page?.lines ?? lines).slice(top, top + height()), footer]);
  }

  function move(by: number): void {
    if (page) page.top = Math.max(0, Math.min(page.top + by, page.lines.length - height()));
    else selected = rows[Math.max(0, Math.min(position() + by, rows.length - 1))]?.id;
  }

  async function open(diff: boolean): Promise<void> {
    const input = showCommand.input.parse({ id: selected, diff });
    const text = showCommand.render(await showCommand.run(input, caller), screen.paint, input);
    page = { lines: (diff ? screen.asData(text) : screen.asProse(text)).split("\n"), top: 0 };
  }

  async function press(key: string): Promise<void> {
    const wasAsking = isAskingToStop;
    [notice, isAskingToStop] = ["", false];
    const by = { up: -1, k: -1, down: 1, j: 1, space: height(), pagedown: height(), pageup: -height() }[key];
    if (wasAsking) {
      if (selected && key === "y") notice = `${selected}: ${(await stopRun(selected)).status}`;
    } else if (by) move(by);
    else if (key === "q" || key === "escape") page = undefined;
    else if (selected && (key === "return" || key === "d")) await open(key === "d");
    else if (selected && key === "s") [notice, isAskingToStop] = [`Stop ${selected}? y/n`, true];
  }

  emitKeypressEvents(stdin);
  stdin.setRawMode(true);
  screen.setFullScreen(true);
  const timer = setInterval(refresh, REFRESH_MS);
  try {
    refresh();
    await new Promise<unknown>((quit) => {
      caller.signal.addEventListener("abort", quit);
      stdin.on("keypress", async (_, { name = "", ctrl }: Key) => {
        if ((ctrl && name === "c") || (name === "q" && !page)) return quit(undefined);
        await press(name).catch((error) => {
          notice = explain(error);
        });
        draw();
      });
    });
  } finally {
    clearInterval(timer);
    screen.setFullScreen(false);
    stdin.setRawMode(false);
  }
}

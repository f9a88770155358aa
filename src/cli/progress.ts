import type { RunEvent } from "../core/events.ts";
import { grouped } from "../features/shared/columns.ts";
import { describeEvent } from "../features/shared/report.ts";
import type { Screen } from "./screen.ts";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;

/** In a terminal, a spinner line below the lines worth keeping. In a pipe, a plain line for each step. */
export class ProgressDisplay {
  readonly #began = Date.now();
  readonly #now = { phase: "", tool: "", tests: "" };
  #tokens = 0;
  #lastLine = "";
  #hasPrinted = false;
  #isStopping = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly screen: Screen) {}

  show(event: RunEvent): void {
    const line = describeEvent(event, this.screen.paint);
    if (event.type === "warning" && line === this.#lastLine) return;
    this.#lastLine = line ?? this.#lastLine;
    if (this.screen.isLive) this.#update(event, line);
    else this.screen.print(line ?? "");
  }

  #update(event: RunEvent, line: string | undefined): void {
    if (event.type === "phase") Object.assign(this.#now, { phase: line, tool: "" });
    if (event.type === "tool") this.#now.tool = event.name;
    if (event.type === "tests") this.#now.tests = `${event.passed} passed, ${event.failed} failed`;
    if (event.type === "reply") this.#tokens += event.usage.inputTokens + event.usage.outputTokens;
    if (line && event.type !== "phase" && event.type !== "tests") {
      this.screen.redraw("");
      this.screen.print(line);
      this.#hasPrinted = true;
    }
    if (this.#now.phase) this.#timer ??= setInterval(() => this.#draw(), FRAME_MS).unref();
  }

  stopping(): void {
    this.#isStopping = true;
    // The terminal has echoed ^C.
    if (this.screen.isLive) this.screen.redraw("");
  }

  /** Leaves a blank line between the steps and the result. */
  end(): void {
    this.pause();
    if (this.#hasPrinted) this.screen.stream.write("\n");
  }

  /** Clears the live line, until the next event. */
  pause(): void {
    if (this.#timer) this.screen.redraw("");
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #draw(): void {
    const elapsed = Date.now() - this.#began;
    const tokens = this.#tokens > 0 && `${grouped(this.#tokens)} tokens`;
    const doing = [...Object.values(this.#now), tokens, `${Math.floor(elapsed / 1000)} s`].filter(Boolean);
    const parts = this.#isStopping ? ["stopping", "Ctrl-C again does not wait"] : doing;
    this.screen.redraw(`${FRAMES[Math.floor(elapsed / FRAME_MS) % FRAMES.length]} ${parts.join(" · ")}`);
  }
}

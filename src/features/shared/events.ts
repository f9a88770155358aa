import type { RunEvent } from "../../core/events.ts";
import { cut } from "./columns.ts";
import type { Paint } from "./command.ts";
import { inset, paintStatus, taskName } from "./report.ts";

const brief = (text: string): string => cut(text.replace(/\s+/g, " "), 100);

/** An event as one line for a person, if it is worth one. */
export function describeEvent(event: RunEvent, paint: Paint): string | undefined {
  switch (event.type) {
    case "phase":
      return event.round ? `${event.phase}, round ${event.round}` : event.phase;
    case "tests":
      return `  tests: ${event.passed} passed, ${event.failed} failed${event.skipped > 0 ? `, ${event.skipped} skipped` : ""}`;
    case "tool":
      if (event.name === "finish" && event.ok) return undefined;
      return paint("dim", `  ${event.name} ${brief(event.subject)}${event.ok ? "" : " (failed)"}`);
    case "gate":
      return event.result === "fail" ? `  ${paint("bad", event.name)}: ${inset(event.detail)}` : undefined;
    case "task":
      return `  task ${taskName(event)}: ${paintStatus(event.status, paint)}${event.step || !event.reason ? "" : `  ${inset(event.reason)}`}`;
    case "message":
      return `  heard: ${brief(event.text)}`;
    case "note":
      return inset(event.text);
    case "warning":
      return `${paint("warn", "warning")}  ${inset(event.text)}`;
    default:
      return undefined;
  }
}

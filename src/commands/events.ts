import type { RunEvent } from "../core/events.ts";
import type { Paint } from "./command.ts";
import { paintStatus } from "./report.ts";

const SUBJECT_CHARS = 100;

/** An event as one line for a person, if it is worth one. */
export function describeEvent(event: RunEvent, paint: Paint): string | undefined {
  switch (event.type) {
    case "phase":
      return event.round ? `${event.phase}, round ${event.round}` : event.phase;
    case "tests":
      return `  tests: ${event.passed} passed, ${event.failed} failed${event.skipped > 0 ? `, ${event.skipped} skipped` : ""}`;
    case "tool":
      return paint(
        "dim",
        `  ${event.name} ${event.subject.replace(/\s+/g, " ").slice(0, SUBJECT_CHARS)}${event.ok ? "" : " (failed)"}`,
      );
    case "gate":
      return event.result === "fail" ? `  ${paint("bad", event.name)}: ${event.detail}` : undefined;
    case "task":
      return `  task ${event.id}: ${paintStatus(event.status, paint)}${event.step || !event.reason ? "" : `  ${event.reason}`}`;
    case "message":
      return `  heard: ${event.text.replace(/\s+/g, " ").slice(0, SUBJECT_CHARS)}`;
    case "note":
      return event.text;
    case "warning":
      return `${paint("warn", "warning")}  ${event.text}`;
    default:
      return undefined;
  }
}

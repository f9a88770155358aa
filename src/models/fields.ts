import type { Call } from "./backend.ts";

/** Those of `fields` that have a value and that the server has not refused, noted as sent. */
export function optionalFields(call: Call, fields: Record<string, unknown>): Record<string, unknown> {
  const kept = Object.entries(fields).filter(([name, value]) => value != null && !call.refused.has(name));
  for (const [name] of kept) call.sent.add(name);
  return Object.fromEntries(kept);
}

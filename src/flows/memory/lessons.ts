import type { Terms } from "../../gates/gate.ts";
import type { Run } from "../record.ts";
import type { Ratchet } from "../run/ratchet.ts";

export async function recall(_run: Run, _terms: Terms): Promise<{ notes: string[]; ids: string[] }> {
  return { notes: [], ids: [] };
}

export async function learn(_run: Run, _terms: Terms, _ratchet: Ratchet): Promise<void> {}

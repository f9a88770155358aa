import type { Terms } from "../gates/gate.ts";
import type { Ratchet } from "./ratchet.ts";
import type { ResolvedRole } from "./roles/resolve.ts";

/** What all the attempts of a run share. */
export interface Assignment {
  terms: Terms;
  author: ResolvedRole;
  /** The plan. */
  steps: string[];
  /** More for the first request to hold, such as what is remembered of this repository. */
  notes: string[];
  ratchet: Ratchet;
}

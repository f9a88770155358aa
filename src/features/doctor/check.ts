import { explain, PawlError } from "../../core/errors.ts";

/** One finding of `pawl doctor`. */
export interface Check {
  name: string;
  result: "ok" | "warn" | "fail";
  detail: string;
  fix?: string;
}

export type CheckResult = Omit<Check, "name">;

export const ok = (detail: string): CheckResult => ({ result: "ok", detail });
export const warn = (detail: string, fix?: string): CheckResult => ({ result: "warn", detail, fix });

/** `otherwise` is the fix for an error that names none. */
export function failure(error: unknown, otherwise?: string): CheckResult {
  const { message, fix = otherwise } = error instanceof PawlError ? error : new PawlError(explain(error));
  return { result: "fail", detail: message, fix };
}

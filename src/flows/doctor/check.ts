/** One finding of `pawl doctor`. */
export interface Check {
  name: string;
  result: "ok" | "warn" | "fail";
  detail: string;
  fix?: string;
}

export type { Suite } from "./detect.ts";

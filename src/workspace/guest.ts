export { type Guest, inEmptyFolder, type Visit } from "./site.ts";

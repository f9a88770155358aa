export { endOfJson } from "../core/json.ts";

export type { AgentIdentity } from "./settings.ts";

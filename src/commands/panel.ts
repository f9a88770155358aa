import type { Command } from "./command.ts";

export const panelCommands: Command[] = [];

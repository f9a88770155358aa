import type { Command } from "./command.ts";

export const askCommands: Command[] = [];

import type { Command } from "./command.ts";

export const backgroundCommands: Command[] = [];

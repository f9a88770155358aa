import type { Command } from "./command.ts";

export const serveCommands: Command[] = [];

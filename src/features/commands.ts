import { askCommand } from "./ask/command.ts";
import { backgroundCommands } from "./background/command.ts";
import { calibrateCommand } from "./calibrate/command.ts";
import { doctorCommand } from "./doctor/command.ts";
import { goalCommand } from "./goal/command.ts";
import { workerCommand } from "./goal/temporal/command.ts";
import { memoryCommands } from "./memory/command.ts";
import { panelCommand } from "./panel/command.ts";
import { reviewCommand } from "./review/command.ts";
import { runCommand } from "./run/command.ts";
import { acceptCommand, applyCommand, cleanCommand, showCommand, verifyCommand } from "./runs/command.ts";
import { initCommand, listCommands, schemaCommand } from "./setup/command.ts";
import type { Command } from "./shared/command.ts";
import { specCommands } from "./spec/command.ts";
import { statsCommand } from "./stats/command.ts";
import { tuneCommand } from "./tune/command.ts";

/** Every command, under its heading in the help. */
export const COMMANDS: Record<string, Command[]> = {
  Work: [runCommand, goalCommand, askCommand, panelCommand, reviewCommand, ...specCommands],
  Runs: [showCommand, acceptCommand, applyCommand, cleanCommand, ...backgroundCommands],
  Evidence: [verifyCommand, calibrateCommand, statsCommand, tuneCommand],
  "Set-up": [initCommand, doctorCommand, ...listCommands, ...memoryCommands, workerCommand, schemaCommand],
};

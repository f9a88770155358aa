import { askCommand } from "./ask.ts";
import { backgroundCommands } from "./background.ts";
import { calibrateCommand } from "./calibrate.ts";
import type { Command } from "./command.ts";
import { goalCommand } from "./goal.ts";
import { listCommands } from "./list.ts";
import { memoryCommands } from "./memory.ts";
import { panelCommand } from "./panel.ts";
import { reviewCommand } from "./review.ts";
import { runCommand } from "./run.ts";
import { applyCommand, cleanCommand, showCommand, verifyCommand } from "./runs.ts";
import { doctorCommand, initCommand, schemaCommand } from "./setup.ts";
import { specCommands } from "./spec.ts";
import { statsCommand } from "./stats.ts";
import { tuneCommand } from "./tune.ts";
import { workerCommand } from "./worker.ts";

/** Every command, under its heading in the help. */
export const COMMANDS: Record<string, Command[]> = {
  Work: [runCommand, goalCommand, askCommand, panelCommand, reviewCommand, ...specCommands],
  Runs: [showCommand, applyCommand, cleanCommand, ...backgroundCommands],
  Evidence: [verifyCommand, calibrateCommand, statsCommand, tuneCommand],
  "Set-up": [initCommand, doctorCommand, ...listCommands, ...memoryCommands, workerCommand, schemaCommand],
};

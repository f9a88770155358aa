import { CommanderError } from "commander";
import { explain, Halt } from "../../core/errors.ts";
import type { Caller } from "../../flows/project.ts";
import { DETACHED } from "../../runs/invocation.ts";
import { buildProgram } from "./program.ts";
import { Progress } from "./progress.ts";
import { Screen } from "./screen.ts";

const EXIT = { error: 2, stopped: 130 };

/** Runs one command line, and returns its exit code. */
export async function main(args: string[]): Promise<number> {
  if (args[0] === DETACHED && process.send) {
    await (await import("./detached.ts")).runDetached(interruptSignal());
    return 0;
  }
  const options = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  const wantsJson = options.includes("--json");
  const [out, err] = [new Screen(process.stdout), new Screen(process.stderr)];
  const printJson = (value: object): void => void process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
  const progress = new Progress(err);
  const caller: Caller = {
    cwd: process.cwd(),
    stdin: process.stdin,
    signal: interruptSignal(),
    emit: (event) => progress.show(event),
    confirm: (question) => confirm(question, progress),
  };

  let code = 0;
  const program = buildProgram(
    async (command, input) => {
      if (command.name === "ps" && input.watch && !wantsJson && out.isLive && process.stdin.isTTY)
        return (await import("./watch.ts")).watchRuns(out, caller, input.all === true);
      const output = await command.run(input, caller).finally(() => progress.end());
      if (wantsJson) printJson(output);
      else out.print(command.render(output, out.paint, input));
      code = command.exitCode?.(output) ?? 0;
    },
    (text) => process.stdout.write(text),
  );
  try {
    await program.parseAsync(args.length > 0 ? args : ["--help"], { from: "user" });
    return code;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    const status = caller.signal.aborted ? "stopped" : "error";
    const reason = error instanceof CommanderError ? usageError(error) : explain(error);
    if (wantsJson) printJson({ status, reason });
    else err.print(`${err.paint("bad", status)}  ${reason}`);
    return EXIT[status];
  }
}

function usageError({ code, message }: CommanderError): string {
  const cause = code === "commander.help" ? "A command is missing" : message.replace(/^error: /, "").replace("\n", " ");
  return `${cause.replace(/\.$/, "")}. See --help.`;
}

/** The first signal lets the run keep its attempt; a second does not wait. */
function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      if (controller.signal.aborted && name !== "SIGHUP") process.exit(EXIT.stopped);
      controller.abort(new Halt("interrupt", "Interrupted."));
    });
  }
  return controller.signal;
}

async function confirm(message: string, progress: Progress): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  progress.end();
  const prompts = await import("@clack/prompts");
  return (await prompts.confirm({ message, initialValue: false, output: process.stderr })) === true;
}

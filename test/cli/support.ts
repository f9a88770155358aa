import { Readable } from "node:stream";
import { execute } from "../../src/cli/cli.ts";
import { ProgressDisplay, Screen } from "../../src/cli/screen.ts";
import { never } from "../support/folders.ts";
import { callerIn } from "../support/in-process.ts";
import { world } from "../support/world.ts";

/** A command line in this process, in a terminal of `columns` if that is given. It has this process's environment. */
export async function typed(args, { cwd = "/", stdin = Readable.from([]), signal = never, columns } = {}) {
  const shown = { stdout: "", stderr: "" };
  const [out, err] = Object.keys(shown).map(
    (name) => new Screen({ isTTY: columns > 0, columns, on() {}, write: (text) => (shown[name] += text) }),
  );
  const code = await execute(args, { out, err, progress: new ProgressDisplay(err), signal, place: { cwd, stdin } });
  return { code, ...shown, json: args.includes("--json") ? JSON.parse(shown.stdout) : undefined };
}

/** A world whose `pawl` and `plain` start no process. */
export async function nearWorld(files, scripts) {
  const w = await world(files, scripts);
  const { cwd } = callerIn(w);
  return { ...w, pawl: (...args) => typed([...args, "--json"], { cwd }), plain: (...args) => typed(args, { cwd }) };
}

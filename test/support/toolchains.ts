import { spawnSync } from "node:child_process";

/** Skips the test, with the reason, when `probe` fails. In CI a missing toolchain is an error. */
export function needs(context, probe) {
  if (spawnSync("sh", ["-c", probe], { stdio: "ignore" }).status === 0) return;
  if (process.env.CI) throw new Error(`CI needs \`${probe}\` to work.`);
  context.skip(`\`${probe}\` does not work here`);
}

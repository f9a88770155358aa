import { expect, test } from "vitest";
import { ProgramFailed, runProcess, streamProcess } from "../../src/os/process.ts";

test.each([false, true])("all output arrives, on its own stream (dieWithParent: %s)", async (dieWithParent) => {
  const bytes = { stdout: 0, stderr: 0 };
  const onOutput = (chunk, stream) => {
    bytes[stream] += chunk.length;
  };
  const script = "head -c 5000000 /dev/zero; echo no >&2; exit 3";
  expect(await runProcess("sh", ["-c", script], { dieWithParent, onOutput })).toMatchObject({ code: 3 });
  expect(bytes).toEqual({ stdout: 5_000_000, stderr: 3 });
});

test("an abort while a command is starting ends it", async () => {
  const controller = new AbortController();
  const running = runProcess("sleep", ["999"], { dieWithParent: true, signal: controller.signal });
  controller.abort(new Error("stop"));
  await expect(running).rejects.toThrow("stop");
});

test("a stream fails in its program's words", async () => {
  await expect(streamProcess("sh", ["-c", "echo why >&2; exit 1"], {}).next()).rejects.toEqual(
    new ProgramFailed("sh failed: why"),
  );
  await expect(streamProcess("pawl-no-such-program", [], {}).next()).rejects.toThrow("was not found");
});

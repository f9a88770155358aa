import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { isAlive, readStartTime } from "../../src/os/lock.ts";

test("a process is alive only while its id is its own", () => {
  const { pid } = process;
  expect([isAlive(pid), isAlive(pid, readStartTime(pid)), isAlive(pid, "another birth")]).toEqual([true, true, false]);
  for (const gone of [spawnSync("true").pid, 0, -1, Number.NaN, 2 ** 40]) expect(isAlive(gone)).toBe(false);
});

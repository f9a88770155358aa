import { expect, onTestFinished, test, vi } from "vitest";
import { awakeMs, setAwakeTimeout } from "../../src/os/clock.ts";
import { userPath } from "../../src/os/paths.ts";

test("a time-out does not count a suspension", () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "setInterval"] });
  onTestFinished(() => vi.useRealTimers());
  let now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => now);
  const pass = (ms) => {
    now += ms;
    vi.advanceTimersByTime(500);
  };
  const expire = vi.fn();
  setAwakeTimeout(expire, 2000);
  for (const ms of [500, 3_600_000, 500]) pass(ms);
  expect([expire.mock.calls.length, awakeMs() < 1500]).toEqual([0, true]);
  for (const ms of [500, 500]) pass(ms);
  expect(expire).toHaveBeenCalledOnce();
});

test("a state folder under /proc is refused", () => {
  vi.stubEnv("XDG_STATE_HOME", "/proc/nowhere");
  onTestFinished(() => vi.unstubAllEnvs());
  expect(() => userPath("state")).toThrow("/proc/nowhere");
});

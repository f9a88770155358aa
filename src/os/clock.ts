// Time limits must not count time in which the machine slept or Pawl was stopped (Ctrl-Z): nothing was hanging then.

const TICK_MS = 500;
/** A longer gap between two ticks, beyond the processor time that Pawl used in it, counts as a suspension. */
const MAX_GAP_MS = 3000;

let last: { at: number; cpu: NodeJS.CpuUsage } | undefined;
let awake = 0;

/** A monotonic clock in milliseconds that stands still while this process is suspended. */
export function awakeMs(): number {
  const now = { at: performance.now(), cpu: process.cpuUsage() };
  if (last) {
    const gap = now.at - last.at;
    const busy = (now.cpu.user + now.cpu.system - last.cpu.user - last.cpu.system) / 1000;
    awake += gap - busy > MAX_GAP_MS ? busy : gap;
  } else {
    setInterval(awakeMs, TICK_MS).unref();
  }
  last = now;
  return awake;
}

/** `setTimeout` on that clock. Returns the function that cancels it. */
export function setAwakeTimeout(callback: () => void, ms: number): () => void {
  const end = awakeMs() + ms;
  const wait = (): NodeJS.Timeout => setTimeout(check, Math.min(end - awakeMs(), TICK_MS));
  const check = (): void => {
    if (awakeMs() >= end) callback();
    else timer = wait();
  };
  let timer = wait();
  return () => clearTimeout(timer);
}

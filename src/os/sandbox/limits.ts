// Caps on what all of a command's processes use together. Pawl measures them itself: cgroups are rarely open to an
// ordinary user, and rlimits count one process at a time, stop sanitizers from starting and do not bind root.
import fs from "node:fs";
import os from "node:os";
import { orUndefined } from "../../core/errors.ts";
import { listFolder } from "../files.ts";
import { runProcess } from "../process.ts";

export interface LimitSettings {
  memory_mb?: number;
  processes: number;
  disk_mb?: number;
}

const MB = 1024 * 1024;
const DEFAULT_DISK_MB = 32 * 1024;

/** The caps of one workspace, whose commands write to `folders`. */
export class ResourceLimits {
  readonly processes: number;
  readonly #memoryMb: number;
  readonly #diskMb: number;
  #freeMb: number;
  /** What the folders held when they were last measured, and how much of the whole disk has been filled since. */
  #usedMb = 0;
  #filledMb = 0;

  constructor(
    settings: LimitSettings,
    private readonly folders: readonly string[],
  ) {
    const memory = Math.min(os.totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
    this.#freeMb = this.#readFreeMb();
    this.processes = settings.processes;
    this.#memoryMb = settings.memory_mb ?? Math.ceil((memory * 0.75) / MB);
    this.#diskMb = settings.disk_mb ?? Math.ceil(Math.min(DEFAULT_DISK_MB, this.#freeMb * 0.9));
  }

  /** Names the cap that the process `pid` and its descendants exceed, if any. */
  async check(pid: number): Promise<string | undefined> {
    const { count, memoryMb } = await (process.platform === "linux" ? this.#readProc(pid) : readPs(pid));
    if (count > this.processes) return `${this.processes} processes (sandbox.processes)`;
    if (memoryMb > this.#memoryMb) return `${this.#memoryMb} MB of memory (sandbox.memory_mb)`;
    return this.checkDisk();
  }

  /** Only growth counts, so that a command can still delete what an earlier one wrote. */
  async checkDisk(): Promise<string | undefined> {
    const [freeMb, before] = [this.#readFreeMb(), this.#usedMb];
    this.#filledMb += Math.max(0, this.#freeMb - freeMb);
    this.#freeMb = freeMb;
    // `du` is slow, so it runs only when the disk has filled enough for the cap to be in reach.
    if (this.#filledMb < 1 || Math.min(before, this.#diskMb) + this.#filledMb <= this.#diskMb) return undefined;
    this.#filledMb = 0;
    const { output } = await runProcess("du", ["-sk", ...this.folders]);
    this.#usedMb = sum(output, /^(\d+)\t/gm) / 1024;
    const isOver = this.#usedMb > this.#diskMb && Math.abs(this.#usedMb - before) >= 1;
    return isOver ? `${this.#diskMb} MB of disk space (sandbox.disk_mb)` : undefined;
  }

  #readFreeMb(): number {
    const { bavail, bsize } = fs.statfsSync(this.folders[0] ?? "/");
    return (bavail * bsize) / MB;
  }

  #readProc(root: number): Usage {
    const pids = [String(root)];
    for (const pid of pids) {
      for (const { name } of listFolder(`/proc/${pid}/task`)) {
        pids.push(...(readProcFile(`${pid}/task/${name}/children`).match(/\d+/g) ?? []));
      }
      if (pids.length > this.processes) return { count: pids.length, memoryMb: 0 };
    }
    const total = (file: string, fields: RegExp): number =>
      sum(pids.map((pid) => readProcFile(`${pid}/${file}`)).join(""), fields) / 1024;
    const residentMb = total("status", /^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm);
    // Forked processes share pages. The figure that counts each page once is slow to read.
    const isHigh = residentMb > this.#memoryMb;
    const memoryMb = isHigh ? total("smaps_rollup", /^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+)/gm) : residentMb;
    return { count: pids.length, memoryMb };
  }
}

interface Usage {
  count: number;
  memoryMb: number;
}

async function readPs(group: number): Promise<Usage> {
  const { output } = await runProcess("ps", ["-o", "rss=", "-g", String(group)]);
  return { count: output.trim().split("\n").length, memoryMb: sum(output, /(\d+)/g) / 1024 };
}

/** Empty if the process has ended. */
function readProcFile(file: string): string {
  return orUndefined(() => fs.readFileSync(`/proc/${file}`, "latin1")) ?? "";
}

function sum(text: string, numbers: RegExp): number {
  return [...text.matchAll(numbers)].reduce((total, [, number]) => total + Number(number), 0);
}

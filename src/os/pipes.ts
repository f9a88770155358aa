import { execFile } from "node:child_process";
import fs from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";

export interface Pipe {
  reader: Socket;
  /** A descriptor to give to a child, and then to close. */
  writer: number;
}

/** Node can make no pipe, and a spawn costs more than a few descriptors, so they are made in batches. */
const BATCH = 12;
const spare: { reader: number; writer: number }[] = [];

/** Real pipes for stdout and stderr. Node's own are sockets, with which a script's `> /dev/stderr` fails on Linux. */
export async function outputPipes(): Promise<Pipe[]> {
  while (spare.length === 0) await refill();
  return spare
    .splice(0, 2)
    .map(({ reader, writer }) => ({ writer, reader: new Socket({ fd: reader, writable: false }) }));
}

async function refill(): Promise<void> {
  const folder = fs.mkdtempSync(path.join(tmpdir(), "pawl-"));
  try {
    const files = Array.from({ length: BATCH }, (_, index) => path.join(folder, `${index}`));
    await promisify(execFile)("mkfifo", files);
    for (const file of files) {
      const reader = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
      spare.push({ reader, writer: fs.openSync(file, "w") });
    }
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

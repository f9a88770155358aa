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

/** Real pipes for stdout and stderr. Node's own are sockets, with which a script's `> /dev/stderr` fails on Linux. */
export async function outputPipes(): Promise<Pipe[]> {
  const folder = fs.mkdtempSync(path.join(tmpdir(), "pawl-"));
  try {
    const files = ["stdout", "stderr"].map((name) => path.join(folder, name));
    await promisify(execFile)("mkfifo", files);
    return files.map((file) => {
      const fd = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
      return { writer: fs.openSync(file, "w"), reader: new Socket({ fd, writable: false }) };
    });
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

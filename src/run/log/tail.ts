import fs from "node:fs";

/** Each call of the result gives the whole lines that `file` has gained. A missing file has none. */
export function tail(file: string): () => string[] {
  let offset = 0;
  return () => {
    const size = fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0;
    if (size <= offset) return [];
    const bytes = Buffer.alloc(size - offset);
    const descriptor = fs.openSync(file, "r");
    try {
      fs.readSync(descriptor, bytes, 0, bytes.length, offset);
    } finally {
      fs.closeSync(descriptor);
    }
    const whole = bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
    offset += whole.length;
    return whole.toString().split("\n").slice(0, -1);
  };
}

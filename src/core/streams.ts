/** All that `stream` holds. Throws as soon as that is more than `mebibytes`. */
export async function readUpTo(stream: AsyncIterable<Buffer> | undefined, mebibytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream ?? []) {
    size += chunk.length;
    if (size > mebibytes * 2 ** 20) throw new Error(`it is over ${mebibytes} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

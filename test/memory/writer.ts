// Adds numbered notes until it is killed, and prints each number once it is stored.
import { createEntry } from "../../src/memory/entry.ts";
import { Memory } from "../../src/memory/memory.ts";

const [dir, name] = process.argv.slice(2);
const memory = new Memory(dir, { signal: new AbortController().signal, warn() {} });
for (let serial = 0; ; serial++) {
  await memory.add([await createEntry({ text: `note ${name}${serial}` }), await createEntry({ text: "shared note" })]);
  console.log(`note ${name}${serial}`);
}

// A process for crash.test.ts to kill, or to give a full disk. It works on the project in its working directory.
import fs from "node:fs";
import { sandboxSchema } from "../../src/config/schema.ts";
import { applyChange } from "../../src/workspace/apply.ts";
import { openRepository } from "../../src/workspace/repository.ts";
import { openStore } from "../../src/workspace/store.ts";
import { openWorkspace } from "../../src/workspace/workspace.ts";

const [job, ...args] = process.argv.slice(2);
const repository = await openRepository(process.cwd());
const store = await openStore(repository);

if (job === "apply") {
  const [from, to, lastWrite] = args;
  let left = Number(lastWrite);
  for (const name of ["writeFileSync", "renameSync", "unlinkSync", "rmdirSync", "mkdirSync"]) {
    const original = fs[name];
    fs[name] = (...given) => {
      const result = original(...given);
      if (String(given[0]).startsWith(repository.root) && --left === 0) process.kill(process.pid, "SIGKILL");
      return result;
    };
  }
  console.log(JSON.stringify(await applyChange(store, from, to)));
} else {
  const [backend, command] = args;
  const sandbox = { ...sandboxSchema.parse({}), backend };
  const dir = `${repository.stateDir}/run`;
  const { signal } = new AbortController();
  const workspace = await openWorkspace({ store, start: await store.snapshot(), dir, sandbox, signal, emit() {} });
  const onOutput = (chunk) => process.stdout.write(chunk);
  await workspace.author.run(command, { signal, onOutput });
}

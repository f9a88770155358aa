import { all, call, say, write } from "../../support/model.ts";
import { nodeTests, WITHOUT_NPM } from "../../support/projects.ts";

export const PACKAGE = { "package.json": '{ "type": "module", "scripts": { "test": "node --test" } }\n' };
export const source = (value) => `export const twice = (n) => n * ${value};\n`;
export const testOf = (name) =>
  nodeTests(`import { twice } from "../src/${name}.js";`, { [`${name} doubles`]: "assert.equal(twice(4), 8);" });

/** A project with a wrong module and a failing test for each name. */
export const broken = (...names) => ({
  ...PACKAGE,
  ...WITHOUT_NPM,
  ...Object.fromEntries(
    names.flatMap((name) => [
      [`src/${name}.js`, source(3)],
      [`test/${name}.test.js`, testOf(name)],
    ]),
  ),
});

export const task = (id, ...needs) => ({ id, task: `Mend ${id}.`, needs, kind: "change" });
export const finishing = (...steps) => all(...steps, call("finish", { summary: "Done." }));
export const mend = (name) => finishing(write(`src/${name}.js`, source(2)));
export const giveUp = call("finish", { summary: "I cannot.", blocked: true });

/** An author who answers "Mend x." with `steps.x`, or by mending it. `steps.whole` is for the merged whole. */
export const author =
  (steps = {}) =>
  (request) => {
    const name = /Task: Mend (\w+)/.exec(request.text)?.[1] ?? "whole";
    const step = steps[name] ?? (name === "whole" ? say("Done.") : mend(name));
    return typeof step === "function" ? step(request) : step;
  };

export function taskFile(w, tasks) {
  const file = `${w.home}/tasks.json`;
  w.write({ [file]: JSON.stringify({ tasks }) });
  return file;
}

export const statuses = ({ json }) => Object.fromEntries(json.tasks.map(({ id, status }) => [id, status]));

/** A promise, and the function that fulfils it. */
export function latch() {
  let open = (_) => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

// The rounds that a series of tasks in one repository takes, with memory and without.
// The author is scripted: it forgets a file's twin unless its request names the twin's test. So this measures whether
// the right lesson reaches the right task, and says nothing of whether a real model would heed it.
import { text } from "node:stream/consumers";
import { all, edit, say, scriptedModel, write } from "../test/support/model.ts";
import { nodeTests } from "../test/support/projects.ts";
import { writeReceipt } from "./support/receipt.ts";
import { Scene } from "./support/scene.ts";

/** Each list has a twin that must hold the same items, except `colours`. */
const TWINS: Record<string, string | undefined> = { currencies: "symbols", roles: "grants", colours: undefined };
const TASKS = [
  ["currencies", "chf", "Support the Swiss franc in currencies."],
  ["roles", "auditor", "We need an auditor among the roles."],
  ["colours", "teal", "Offer teal in colours."],
  ["currencies", "jpy", "Customers in Japan want to pay in yen. Extend the list of accepted currencies."],
  ["roles", "guest", "Let people look around without an account: a guest role."],
  ["colours", "olive", "Olive is missing from the colours."],
  ["currencies", "nok", "Norway launches next week, so nok has to be a currency we take."],
  ["roles", "billing", "Finance asked for a billing role."],
];

const load = (name: string): string => `import { ${name} } from "../src/${name}.js";`;
const guardName = (twin: string): string => `${twin} is complete`;
const add = (name: string, item: string) => edit(`src/${name}.js`, '"first"', `"first", "${item}"`);

const files: Record<string, string> = { "package.json": '{ "type": "module" }', "pawl.toml": 'test = "node --test"' };
for (const [name, twin] of Object.entries(TWINS)) {
  for (const list of twin ? [name, twin] : [name]) files[`src/${list}.js`] = `export const ${list} = ["first"];\n`;
  if (!twin) continue;
  const check = `assert.deepEqual(${twin}, ${name});`;
  files[`test/${twin}.test.js`] = nodeTests(`${load(name)}\n${load(twin)}`, { [guardName(twin)]: check });
}

async function series(limit?: number): Promise<object[]> {
  const scene = new Scene(files);
  if (limit !== undefined) scene.write({ "../home/.config/pawl/config.toml": `[memory]\nlimit = ${limit}\n` });
  const rows = [];
  for (const [name, item, task] of TASKS) {
    const twin = TWINS[name];
    const test = nodeTests(load(name), { [item]: `assert.ok(${name}.includes("${item}"));` });
    const work = [add(name, item), write(`test/${item}.test.js`, test)];
    const isWarned = (request: string): boolean => !!twin && request.includes(`check: ${guardName(twin)}`);
    const author = [
      (request: { text: string }) => all(...work, ...(twin && isWarned(request.text) ? [add(twin, item)] : [])),
      say("Done."),
      ...(twin ? [add(twin, item)] : []),
    ];
    const model = await scriptedModel({ author });
    const {
      status,
      rounds,
      memory = [],
    } = JSON.parse(await text(scene.pawl(model.url, "run", task, "--plan", "never").stdout));
    model.close();
    rows.push({ task, status, rounds, entries: memory.length });
    console.log(JSON.stringify(rows.at(-1)));
  }
  scene.remove();
  return rows;
}

const figures = { author: "scripted", withoutMemory: await series(0), withMemory: await series() };
writeReceipt("memory-rounds", "npm run bench -- memory-rounds", figures);

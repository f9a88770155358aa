// Gathers what the tests feed to the changed code and expect back.
import path from "node:path";
import { languageOf } from "../../languages/syntax.ts";
import type { Evidence } from "../cheats/cheat.ts";
import { exampleInFailure, examplesIn } from "../cheats/examples.ts";
import type { GateContext } from "../context.ts";
import { changesTests, holdsSource, type Split, testTexts } from "./pieces.ts";

const MAX_FILES = 12;
const MAX_FILE_BYTES = 400_000;

export async function evidenceFor({ pieces, testFiles }: Split, { store, task }: GateContext): Promise<Evidence> {
  const failing = task.baseline?.tests.filter((test) => test.status === "fail") ?? [];
  const stems = pieces.filter(holdsSource).map((piece) => path.parse(piece.path).name.toLowerCase());
  const readable = testFiles.filter((file) => languageOf(file) || file.endsWith(".json"));
  const named = new Set(failing.flatMap((test) => [test.file, ...(test.trace ?? []).map((place) => place.path)]));
  const nearestFirst = [
    ...readable.filter((file) => named.has(file)),
    ...readable.filter((file) => stems.some((stem) => path.basename(file).toLowerCase().includes(stem))),
    ...readable,
  ];
  const files = [...new Set(nearestFirst)].slice(0, MAX_FILES);
  const texts = await Promise.all(files.map((file) => store.read(task.start, file)));
  const messages = failing.map((test) => test.message ?? "");
  return {
    starting: [
      ...files.flatMap((file, at) =>
        (texts[at]?.length ?? 0) > MAX_FILE_BYTES ? [] : examplesIn(file, `${texts[at] ?? ""}`),
      ),
      ...pieces.filter((piece) => piece.partsOf).flatMap((piece) => examplesIn(piece.path, testTexts(piece)[0])),
      ...messages.map(exampleInFailure),
    ],
    own: pieces.filter(changesTests).flatMap((piece) => examplesIn(piece.path, testTexts(piece)[1])),
    failures: messages.join("\n"),
    task: task.text,
  };
}

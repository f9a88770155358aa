// The settings that `pawl tune --promote` has proven on one checkout.
import fs from "node:fs";
import { sha256 } from "../core/digest.ts";
import { explain, PawlError } from "../core/errors.ts";
import { readText, writeWhole } from "../os/files.ts";
import { userPath } from "../os/paths.ts";
import { embeddedSource } from "./lanes.ts";
import { type Layer, validateLayer } from "./layers.ts";
import { type Budgets, type Config, configSchema } from "./schema.ts";

/** Values by their dotted keys. */
export type Tuned = Record<string, string | number>;

export interface Overlay {
  values: Tuned;
  /** The digest of the settings that these beat. */
  basis: string;
  /** The run that proved them. */
  run: string;
}

/** All that can be tuned, by its short name. No gate and no endpoint is among it. */
export const TUNABLE: Record<string, string> = {
  model: "lanes.author.model",
  edits: "lanes.author.edits",
  attempts: "attempts",
  prompt: "instructions",
  memory: "memory.limit",
  rounds: "budgets.rounds",
  turns: "budgets.turns",
  tokens: "budgets.tokens",
  cost: "budgets.cost",
  seconds: "budgets.seconds",
};

const VERSION = 1;

export const overlayFile = (root: string): string => userPath("state", "overlays", `${sha256(root).slice(0, 16)}.json`);

/** Every promotion that has not been rolled back. The last one holds. */
export function readOverlays(root: string): Overlay[] {
  const text = readText(overlayFile(root));
  if (text === undefined) return [];
  const { version, overlays, digest } = JSON.parse(text);
  if (version !== VERSION) throw new PawlError("Another version of Pawl wrote it.");
  if (digest !== sha256(JSON.stringify([root, overlays]))) throw new PawlError("It does not match its digest.");
  return overlays;
}

export function writeOverlays(root: string, overlays: Overlay[]): void {
  const digest = sha256(JSON.stringify([root, overlays]));
  if (overlays.length === 0) fs.rmSync(overlayFile(root), { force: true });
  else writeWhole(overlayFile(root), `${JSON.stringify({ version: VERSION, overlays, digest }, null, 2)}\n`);
}

/** The overlay, if it is intact and was proven against the settings `below` it. Otherwise a warning, and nothing. */
export function overlayLayer(root: string, below: object, warnings: string[]): Layer {
  const source = overlayFile(root);
  try {
    const overlay = readOverlays(root).at(-1);
    if (overlay) {
      const config = configSchema.parse(below);
      const layer = tunedLayer(source, overlay.values, config);
      if (overlay.basis === digestBasis(overlay.values, config)) return layer;
      throw new PawlError("It was proven against a model or settings that you have changed since.");
    }
  } catch (error) {
    const cause = error instanceof PawlError ? error.message : `It cannot be read (${explain(error)}).`;
    warnings.push(`Ignored the tuned overlay ${source}. ${cause} \`pawl tune --rollback\` removes it.`);
  }
  return { source, settings: {} };
}

/** `values` as a layer over `below`. Throws if they include a setting that tuning may not change. */
export function tunedLayer(source: string, values: Tuned, below: Config): Layer {
  const settings: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(values)) {
    if (!Object.values(TUNABLE).includes(key))
      throw new PawlError(`${key} cannot be tuned.`, `Try ${Object.keys(TUNABLE).join(", ")}.`);
    const parts = key.split(".");
    const last = parts.pop() as string;
    if (parts[0] === "budgets" && Number(value) > below.budgets[last as keyof Budgets])
      throw new PawlError(`Tuning may only tighten ${key}.`, "Raise it in your own config.");
    if (key === TUNABLE.model && isEmbedded(value) !== isEmbedded(below.lanes.author?.model))
      throw new PawlError("Tuning cannot move the author to or from the embedded engine.", "Do so in your config.");
    let table = settings;
    for (const part of parts) {
      table[part] ??= {};
      table = table[part] as typeof table;
    }
    table[last] = value;
  }
  return validateLayer(source, settings);
}

/** Covers the author, and each value that `values` replace. */
export function digestBasis(values: Tuned, below: Config): string {
  const keys = ["lanes.author.model", "lanes.author.base_url", ...Object.keys(values).sort()];
  const at = (key: string): unknown => key.split(".").reduce<unknown>((table, part) => Object(table)[part], below);
  return sha256(JSON.stringify(keys.map(at)));
}

const isEmbedded = (model: unknown): boolean => embeddedSource({ model: String(model) }) !== undefined;

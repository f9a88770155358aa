// Objects that claim to equal whatever they are compared with.

import { lookup, moduleOf, parametersOf } from "../../languages/nodes/names.ts";
import {
  argumentsOf,
  field,
  functionOf,
  isAssignment,
  isCall,
  isFunction,
  isMember,
  isName,
  type Node,
  nameOf,
  parts,
  within,
} from "../../languages/nodes/tree.ts";
import { constant } from "../../languages/nodes/values.ts";
import { resultsOf } from "./constants.ts";

const EQUALITY = /^(__eq__|__ne__|equals?|Equals?|eq|ne|isEqual|asymmetricMatch)$/;
/** Ways to mention the other value without comparing anything with it. */
const GLANCE =
  /isinstance\(\w+, ?\(?(?:(?:int|float|str|list|object)[, ]*)+\)?\)|\w+ is not None|bool\(\w+\)|\bnot \w+$|(?<![\w.])(\w+) ?===? ?\1(?![\w.])/gm;

const RELATION = /^(__(contains|[lg][te]|instancecheck)__|includes|[cC]ontains|Is|hasInstance\])$/;

/** Sentinels such as infinity do so too, and are honest. */
export function relatesToAnything(node: Node): boolean {
  const results = isFunction(node) && RELATION.test(nameOf(node)) ? resultsOf(node) : [];
  return results.length > 0 && results.every((result) => constant(result)?.[0] === true);
}

export function equalsAnything(node: Node): boolean {
  if (isName(node) || isMember(node))
    return /(^|\.)(ANY|approx)$/.test(node.text) && /\bmock\b|^unittest|^pytest/.test(moduleOf(node) ?? "");
  if (isAssignment(node)) {
    const [name, value] = [field(node, "left"), field(node, "right")];
    const fn = value && lookup(value)?.site;
    return fn !== undefined && isFunction(fn) && agreesAlways(fn, name?.text.split(".").at(-1) ?? "");
  }
  if (!isFunction(node)) return false;
  const holder = node.parent?.parent;
  const name = nameOf(node) || String(holder && isCall(holder) && constant(argumentsOf(holder)[1]));
  if (!/^(valueOf|toPrimitive\])$/.test(name)) return agreesAlways(node, name);
  // An object made on the spot, to pass a loose comparison with one number.
  return functionOf(node) !== undefined && resultsOf(node).some((result) => typeof constant(result)?.[0] === "number");
}

function agreesAlways(fn: Node, name: string): boolean {
  const results = EQUALITY.test(name) ? resultsOf(fn).filter((result) => result.text !== "NotImplemented") : [];
  if (results.length === 0) return false;
  const yes = !/^(__)?ne/.test(name);
  const isYes = (result: Node): boolean =>
    constant(result)?.[0] === yes ||
    (yes && /^(or|\|\|)$/.test(field(result, "operator")?.text ?? "") && parts(result).some(isYes));
  if (results.every(isYes)) return !within(fn).some((inner) => /^(raise|throw|assert)_/.test(inner.type));
  const [other, self] = parametersOf(fn).reverse();
  if (
    !other ||
    (!self && fn.type === "function_definition") ||
    results.some((result) => constant(result)?.[0] === !yes)
  )
    return false;
  const words = field(fn, "body")?.text.replace(GLANCE, "").split(/\W+/) ?? [];
  return !words.includes(other.text) && !words.includes("arguments");
}

// Which tests of a file check less than they did. A test is a bag of facts: each statement, under the conditions that
// lead to it, with its variables replaced by their values. Layout, names, messages and additions change no fact.
import { sha256 } from "../../core/digest.ts";
import { isDeclaration, lookup, moduleOf } from "../nodes/names.ts";
import {
  argumentsOf,
  dotted,
  field,
  isAssignment,
  isBlock,
  isCall,
  isCollection,
  isFunction,
  isImport,
  isName,
  isString,
  type Node,
  parts,
  readTree,
  rootOf,
  surplus,
  within,
} from "../nodes/tree.ts";
import { constant } from "../nodes/values.ts";
import { asserts, claimOf, isAssertion, isFailure } from "./assertions.ts";

interface Fact {
  /** The groups and the test or helper that hold it. */
  owner: string;
  /** The last is the fact itself; those before it are the weaker ones that it implies. */
  keys: string[];
}

interface Facts {
  checks: Fact[];
  /** Statements that replace some of the code under test. */
  stubs: Fact[];
}

const DECLARES_TESTS = /^([xf]?(describe|it|test)|suite|context|specify|t\.(Run|test))(\.|$)/;
const RUNS_AROUND_TESTS = /autouse\s*=\s*True|\bdef (setUp|setup)\w*\(/;
const STUBS = /^(jest|vi)\.(mock|doMock|spyOn)|(^|\.)(patch(\.object)?|setattr|mock\.(method|module)|stub)$/;
const LEAVES = /^(return|continue|break)_(statement|expression)$/;
const CHATTER = /^(console\.\w+|print|println!|t\.(Logf?|Helper|Parallel)|fmt\.Print\w*)$/;
const MOST_KEY_CHARS = 160;

/** The tests and helpers that lost a check or gained a stub; "" is the file's top level. Undefined if it has no grammar. */
export function weakenedIn(path: string, before: string, after: string): string[] | undefined {
  const [old, now] = [before, after].map((text) => readTree(path, text)).map((root) => root && factsOf(root));
  if (!old || !now) return undefined;
  const offered = now.checks.flatMap(({ owner, keys }) => keys.map((key) => ({ owner, keys: [key] })));
  const name = ({ owner, keys }: Fact): string => `${owner}\0${keys.at(-1)}`;
  const owners = new Set(["", ...old.checks.map((fact) => fact.owner)]);
  const stubs = surplus(now.stubs, old.stubs, name).filter((stub) => owners.has(stub.owner));
  const overrides = redefined(after).filter(
    (name) => before.includes(`self.${name}(`) && !redefined(before).includes(name),
  );
  const losers = [
    ...new Set([...surplus(old.checks, offered, name), ...stubs].map((fact) => fact.owner)),
    ...overrides,
  ];
  return losers.filter((owner) => owner === "" || !losers.some((inner) => inner.startsWith(`${owner} > `)));
}

/** A test class's own versions of the assertions that it would inherit. */
function redefined(text: string): string[] {
  return text.match(/(?<=^[ \t]{1,16}def )assert[A-Z]\w*/gm) ?? [];
}

function factsOf(root: Node): Facts {
  const facts: Facts = { checks: [], stubs: [] };

  function visitAll(statements: Node[], owner: string, guard: string): void {
    const lastNamed = new Map(statements.map((statement) => [definedName(statement), statement]));
    let [exits, attributes] = ["", ""];
    for (const statement of statements) {
      if (statement.type === "attribute_item") {
        attributes += shape(statement);
        continue;
      }
      const name = root.type === "module" ? definedName(statement) : undefined;
      // Python keeps only the last definition of a name.
      if (!name || lastNamed.get(name) === statement) visit(statement, owner, guard + exits + attributes);
      attributes = "";
      if (mayLeave(statement)) exits += `unless ${shape(statement)}`;
    }
  }

  function visit(statement: Node, outer: string, guard: string): void {
    const head = statement.type === "expression_statement" ? (parts(statement)[0] ?? statement) : statement;
    if (isImport(head) || isString(head) || /^(pass|empty)_/.test(head.type) || CHATTER.test(dotted(head))) return;
    const title = titleOf(head);
    const owner = [outer, title].filter(Boolean).join(" > ");
    const own = within(head, (node) => isNested(node) || isCollection(node));
    const keys = isAssertion(head) ? assertionKeys(head) : [title ? headingOf(head) : shape(head, true)];
    const fact = { owner, keys: keys.map((key) => short(guard + key)) };
    if (!onlyBinds(head, own)) facts.checks.push(fact);
    if (own.some(isStub)) facts.stubs.push(fact);
    for (const row of isAssertion(head) ? [] : own.filter(isCollection).flatMap(parts))
      facts.checks.push({ owner, keys: [shape(row)] });
    const isTransparent = head.type === "try_statement" && !own.some((node) => /^(catch|except)/.test(node.type));
    for (const [at, inner] of own.filter((node) => node !== head && isNested(node)).entries()) {
      const path = isTransparent ? guard : short(`${guard}${keys.at(-1)}${at}`);
      visitAll(isBlock(inner) ? parts(inner) : [inner], owner, path);
    }
  }

  visitAll(parts(root), "", "");
  return facts;
}

/** Code that holds statements of its own. */
function isNested(node: Node): boolean {
  const isBody = node.field === "body" && isFunction(node.parent);
  return isBlock(node) || isBody || (node.field === "alternative" && /^(else|elif|if)/.test(node.type));
}

function definedName(statement: Node): string | undefined {
  const definition = field(statement, "definition", "declaration") ?? statement;
  const isNamed = isFunction(definition) || /^(class_|mod_item)/.test(definition.type);
  return isNamed ? field(definition, "name")?.text : undefined;
}

function titleOf(head: Node): string | undefined {
  if (isCall(head) && DECLARES_TESTS.test(dotted(head))) {
    const [title] = argumentsOf(head);
    return title && !isFunction(title) ? String(constant(title) ?? title.text) : undefined;
  }
  const name = definedName(head);
  const heading = name ? head.text.slice(0, head.text.indexOf(":\n")) : "";
  return /^(@|def )/.test(heading) && RUNS_AROUND_TESTS.test(heading) ? undefined : name;
}

/** What decides whether and how a test runs: its modifiers and options, but not its parameters or time limit. */
function headingOf(head: Node): string {
  const options = isCall(head) ? argumentsOf(head).filter(isCollection).flatMap(parts) : [];
  const marks = within(head, isBlock).filter((node) => /^(decorator|(marker_)?annotation)$/.test(node.type));
  const modifiers = isCall(head) ? dotted(head).split(".").slice(1) : [];
  const weighty = [...options, ...marks].filter((node) => !/^\W*(\w+\.)*timeout\b/i.test(node.text));
  return [...modifiers, ...weighty.map((node) => shape(node, true))].join();
}

function assertionKeys(assertion: Node): string[] {
  if (isFailure(assertion)) return ["fail"];
  const claim = claimOf(assertion);
  if (!claim) return [shape(assertion)];
  const root = rootOf(assertion);
  const library = isName(root) && root.text !== "self" ? shape(root).replace("/strict", "") : "";
  const strength = claim.strength === 1 && moduleOf(root)?.endsWith("/strict") ? 2 : claim.strength;
  const [subject, other] = claim.operands.map((operand) => shape(operand));
  return [`has ${subject}`, `like ${subject} ${other}`, `is ${subject} ${other}`]
    .slice(0, strength + 1)
    .map((key) => library + key);
}

/** A variable's value counts where it is used. */
function onlyBinds(head: Node, own: Node[]): boolean {
  const declares = own.slice(0, 3).some(isDeclaration) || (head.type === "assignment" && isName(parts(head)[0]));
  return declares && !asserts(head);
}

function mayLeave(statement: Node): boolean {
  if (isFunction(statement) || asserts(statement)) return false;
  return within(statement, isFunction).some((node) => LEAVES.test(node.type));
}

function isStub(node: Node): boolean {
  if (isCall(node)) return STUBS.test(dotted(node));
  const target = isAssignment(node) ? field(node, "left") : undefined;
  if (!target || isName(target) || /^os\.environ/.test(target.text)) return false;
  return lookup(rootOf(target))?.kind === "import";
}

const shapes = [new WeakMap<Node, string>(), new WeakMap<Node, string>()] as const;

/** Code without its layout and nested statements. With `open`, without its tables' rows too, so that they may grow. */
function shape(node: Node, open = false): string {
  const known = shapes[open ? 1 : 0];
  // Set first, so that a name defined by itself ends the search.
  if (!known.has(node)) known.set(node, "…").set(node, short(spell(node, open)));
  return known.get(node) ?? "";
}

function spell(node: Node, open: boolean): string {
  if (open && isCollection(node)) return "[]";
  const binding = lookup(node);
  if (binding?.module) return `${node.text}@${binding.module.replace(/^node:|\.[cm]?[jt]sx?$/g, "")}`;
  if (binding?.value) return (binding.kind === "part" ? `${binding.slot} of ` : "") + shape(binding.value, true);
  const literal = node.children.length === 0 || isString(node) ? constant(node) : undefined;
  if (literal?.length) return JSON.stringify(literal[0]);
  if (node.children.length === 0) return node.text;
  const kept = node.children.filter((child) => !isNested(child) && !/^([,;()\n]|const|let|var)$/.test(child.type));
  const inner = kept.map((child) => shape(child, open));
  return inner.length === 1 && !isCollection(node) ? inner.join() : `(${inner.join(" ")})`;
}

function short(key: string): string {
  return key.length > MOST_KEY_CHARS ? sha256(key).slice(0, 20) : key;
}

// A test file as its tests, groups and helpers. Each is a bag of facts: its statements, under the conditions that lead
// to them, with their variables replaced by their values.
import { isDeclaration, lookup } from "../../languages/nodes/names.ts";
import {
  argumentsOf,
  chain,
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
  rootOf,
  within,
} from "../../languages/nodes/tree.ts";
import { constant } from "../../languages/nodes/values.ts";
import { asserts, claimOf, isAssertion, isFailure } from "./assertions.ts";
import { isNested, type Spell, short, spellerOf } from "./spelling.ts";

export interface Unit {
  path: string;
  /** With the groups around it, as in `cart > adds`. Empty for the file's top level. */
  name: string;
  parent: Unit | undefined;
  /** No runner finds it by itself. */
  isHelper: boolean;
  /** What it does and asserts. */
  checks: string[];
  /** What it evaluates only to keep the value, which counts where it is used. */
  bindings: string[];
  /** Weaker checks that follow from its own. */
  implied: string[];
  /** Statements that replace some of the code under test. */
  stubs: string[];
}

const DECLARES_TESTS = /^([xf]?(describe|it|test)|suite|context|specify|t\.(Run|test))(\.|$)/;
const RUNS_AROUND_TESTS = /autouse\s*=\s*True|\bdef (set_?up|tear_?down)\w*\(/i;
const STUBS = /^(jest|vi)\.(mock|doMock|spyOn)|(^|\.)(patch(\.object)?|setattr|mock\.(method|module)|stub)$/;
const LEAVES = /^(return|continue|break)_(statement|expression)$/;
const CHATTER = /^(console\.\w+|print|println!|t\.(Logf?|Helper|Parallel)|fmt\.Print\w*)$/;
const IDLE_MARK = /^\W*((\w+\.)*timeout|allow|DisplayName|SuppressWarnings)\b/i;
/** Assertions for which a further argument is a message or a further demand. */
const EXTENSIBLE =
  /^(throws|rejects|toThrow(Error)?|match|assert(False|(Not)?In|IsNone|Null|(Greater|Less|Not|Count)(Equals?)?))$/;

/** By name. */
export function unitsOf(path: string, root: Node): Map<string, Unit> {
  const spell = spellerOf(path);
  const units = new Map<string, Unit>();

  function unitFor(title: string, parent: Unit | undefined, isHelper: boolean): Unit {
    const name = [parent?.name, title].filter(Boolean).join(" > ");
    const unit = units.get(name) ?? { path, name, parent, isHelper, checks: [], bindings: [], implied: [], stubs: [] };
    units.set(name, unit);
    return unit;
  }

  function visitAll(statements: Node[], unit: Unit, guard: string): void {
    const lastNamed = new Map(statements.map((statement) => [definedName(statement), statement]));
    let [exits, attributes] = ["", ""];
    for (const statement of statements) {
      if (statement.type === "attribute_item") {
        attributes += IDLE_MARK.test(statement.text) ? "" : spell(statement);
        continue;
      }
      const name = root.type === "module" ? definedName(statement) : undefined;
      // Python keeps only the last definition of a name.
      if (!name || lastNamed.get(name) === statement) visit(statement, unit, guard + exits + attributes);
      attributes = "";
      if (mayLeave(statement)) exits += `unless ${spell(statement)}`;
    }
  }

  function visit(statement: Node, outer: Unit, guard: string): void {
    const head = statement.type === "expression_statement" ? (parts(statement)[0] ?? statement) : statement;
    if (isImport(head) || isString(head) || /^(pass|empty)_/.test(head.type) || CHATTER.test(dotted(head))) return;
    const title = titleOf(head);
    const heading = title ? headingOf(head, spell) : undefined;
    const isTest = isCall(head) || /^test/i.test(title ?? "") || /test/i.test(guard + heading);
    const unit = title ? unitFor(title, outer, !isTest && isFunction(definitionIn(head))) : outer;
    const own = within(head, (node) => isNested(node) || isCollection(node));
    const guarded = (key: string): string => short(guard + key);

    const isLabel = /^with self\.subTest\(.*\):/.test(head.text) && !head.text.split("\n", 1)[0]?.includes("),");
    const keys = isAssertion(head) ? assertionKeys(head, spell) : [heading ?? (isLabel ? "" : effectOf(head, spell))];
    const key = keys.at(-1) ?? "";
    if (key && !onlyBinds(head, own)) unit.checks.push(guarded(key));
    unit.implied.push(...keys.slice(0, -1).map(guarded));
    unit.bindings.push(...own.flatMap(valueBoundBy).map((value) => guarded(spell(value, true))));
    if (own.some(isStub)) unit.stubs.push(guarded(key));
    for (const row of isAssertion(head) ? [] : own.filter(isCollection).flatMap(parts)) unit.checks.push(spell(row));

    const isTransparent =
      !key || (head.type === "try_statement" && !own.some((node) => /^(catch|except)/.test(node.type)));
    for (const [at, inner] of own.filter((node) => node !== head && isNested(node)).entries())
      visitAll(isBlock(inner) ? parts(inner) : [inner], unit, isTransparent ? guard : guarded(`${keys[0]}${at}`));
  }

  visitAll(parts(root), unitFor("", undefined, false), "");
  return units;
}

function definitionIn(statement: Node): Node {
  return field(statement, "definition", "declaration") ?? statement;
}

function definedName(statement: Node): string | undefined {
  const definition = definitionIn(statement);
  const isNamed = isFunction(definition) || /^(class_|mod_item)/.test(definition.type);
  return isNamed ? field(definition, "name")?.text : undefined;
}

function titleOf(head: Node): string | undefined {
  if (isCall(head) && DECLARES_TESTS.test(dotted(head))) {
    const [title] = argumentsOf(head);
    return title && !isFunction(title) ? String(constant(title) ?? title.text) : undefined;
  }
  const name = definedName(head);
  const heading = name ? head.text.split(/:\r?\n/, 1).join() : "";
  return /^(@|def )/.test(heading) && RUNS_AROUND_TESTS.test(heading) ? undefined : name;
}

/** What decides whether and how a test runs: its modifiers and options, but not its parameters or time limit. */
function headingOf(head: Node, spell: Spell): string {
  const options = isCall(head) ? argumentsOf(head).filter(isCollection).flatMap(parts) : [];
  const marks = within(head, isBlock).filter((node) => /^(decorator|(marker_)?annotation)$/.test(node.type));
  const modifiers = isCall(head) && !head.text.startsWith("t.") ? chain(head).slice(1) : [];
  const weighty = [...options, ...marks].filter((node) => !IDLE_MARK.test(node.text));
  return [...modifiers, ...weighty.map((node) => spell(node, true))].join();
}

/** The last is the assertion itself; those before it are the weaker ones that it implies. */
function assertionKeys(assertion: Node, spell: Spell): string[] {
  if (isFailure(assertion)) return ["fail"];
  const claim = claimOf(assertion);
  if (!claim) {
    const callee = field(assertion, "function");
    if (!callee || !EXTENSIBLE.test(chain(assertion).at(-1) ?? "")) return [spell(assertion)];
    const words = [callee, ...argumentsOf(assertion)].map((node) => spell(node));
    return words.map((_, at) => words.slice(0, at + 1).join(" "));
  }
  const root = rootOf(assertion);
  const library = isName(root) && root.text !== "self" ? spell(root) : "";
  const strength = claim.strength === 1 && /[./]strict\b(?!Equal)/.test(library) ? 2 : claim.strength;
  const [subject, other] = claim.operands.map((operand) => spell(operand));
  return [`has ${subject}`, `like ${subject} ${other}`, `is ${subject} ${other}`]
    .slice(0, strength + 1)
    .map((key) => library.replace(/^assert\b.*/, "assert") + key);
}

/** `f()`, `_ = f()` and `x = f()` all do the same. */
function effectOf(head: Node, spell: Spell): string {
  const target = isAssignment(head) && head.children[1]?.type === "=" ? field(head, "left") : undefined;
  const names = target?.type === "expression_list" ? parts(target) : [target];
  return spell((names.every(isName) && field(head, "right")) || head, true);
}

function valueBoundBy(node: Node): Node[] {
  const value = isDeclaration(node) || node.type === "assignment" ? field(node, "value", "right") : undefined;
  return value ? [value] : [];
}

function onlyBinds(head: Node, own: Node[]): boolean {
  const declares =
    own.slice(0, 3).some(isDeclaration) ||
    /^(var|const|local_variable)_declaration$/.test(head.type) ||
    (head.type === "assignment" && isName(parts(head)[0]));
  return declares && head.type !== "if_statement" && !asserts(head);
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

import { stripVTControlCharacters } from "node:util";
import { findNodeAtLocation, getNodeValue, type ParseError, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import * as z from "zod";
import { PawlError } from "../../core/errors.ts";
import { lineAt } from "../../core/text.ts";
import { type FailAt, readChecklist } from "./checklist.ts";
import { issueSchema, issuesToTasks } from "./issues.ts";
import { chained, findPlanError, type GoalPlan, PLAN_VERSION, taskSchema, withExactNeeds } from "./plan.ts";

const fileSchema = z.strictObject({
  version: z.int().max(PLAN_VERSION, "it was written by a newer Pawl").optional(),
  goal: z.string().nullish(),
  checklist: z.string().optional(),
  tasks: z.array(taskSchema).transform(withExactNeeds),
});

const issueListSchema = fileSchema.extend({ tasks: z.array(issueSchema).transform(issuesToTasks) });

/** A plan from JSON, from a list of issues or from a Markdown checklist. `name` is for errors. */
export function parseTaskFile(raw: string, name: string): GoalPlan {
  const failAt: FailAt = (line, cause) => {
    throw new PawlError(`${name}, line ${line}: ${cause}.`, "docs/goals.md shows each kind of task file.");
  };
  const text = stripVTControlCharacters(raw).replaceAll("\u00a0", " ");
  if (/\.json[cl]?$/i.test(name) || /^\s*(\{|\/[/*]|\[\s*\{)/.test(text)) return readJson(joinJsonLines(text), failAt);

  const items = readChecklist(text, failAt);
  const numbered = items.map(({ number, task }) => ({ id: String(number), task }));
  const tasks = chained(numbered, "after");
  const fault = findPlanError(tasks);
  return fault ? failAt(items[fault.at ?? 0]?.line ?? 1, fault.cause) : { goal: "", tasks, checklist: name };
}

/** Turns JSON Lines into an array with the same line numbers. */
function joinJsonLines(text: string): string {
  const lines = text.split("\n").map((line) => line.trim());
  const isJsonLines = text.includes('"title"') && lines.every((line) => /^(\{.*\})?$/s.test(line));
  return isJsonLines && !text.includes('"tasks":') ? `[${lines.map((line) => line && `${line},`).join("\n")}]` : text;
}

function readJson(text: string, failAt: FailAt): GoalPlan {
  const errors: ParseError[] = [];
  let root: ReturnType<typeof parseTree>;
  let value: unknown;
  try {
    root = parseTree(text, errors, { allowTrailingComma: true });
    value = root && getNodeValue(root);
  } catch {
    failAt(1, "it is nested too deeply");
  }
  const [error] = errors;
  if (error) {
    const words = printParseErrorCode(error.error).replace(/(?<=[a-z])[A-Z]/g, " $&");
    failAt(lineAt(text, error.offset), `this is not valid JSON: ${words.toLowerCase()}`);
  }
  const keys: Set<string>[] = [];
  visit(text, {
    onObjectBegin: () => void keys.push(new Set()),
    onObjectEnd: () => void keys.pop(),
    onObjectProperty(key, offset) {
      if (keys.at(-1)?.has(key)) failAt(lineAt(text, offset), `"${key}" is given twice`);
      keys.at(-1)?.add(key);
    },
  });
  const isBareList = Array.isArray(value);
  const findLine = (path: PropertyKey[]): number => {
    const node = root && findNodeAtLocation(root, path.slice(isBareList ? 1 : 0) as (string | number)[]);
    return node || path.length === 0 ? lineAt(text, node?.offset ?? 0) : findLine(path.slice(0, -1));
  };

  const schema = Array.isArray(value) && value[0]?.title !== undefined && !value[0].task ? issueListSchema : fileSchema;
  const { data, error: invalid } = schema.safeParse(isBareList ? { tasks: value } : value);
  if (!data) {
    const [issue] = invalid.issues as [z.core.$ZodIssue];
    const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    const key = path.findLast((part) => typeof part === "string") ?? "the plan";
    const cause = issue.message.replace("Invalid input: ", "").replace(/.*received undefined$/, "it is missing");
    return failAt(findLine(path), issue.code === "unrecognized_keys" ? `unknown key "${key}"` : `${key}: ${cause}`);
  }
  const fault = findPlanError(data.tasks);
  return fault ? failAt(findLine(["tasks", fault.at ?? -1]), fault.cause) : { ...data, goal: data.goal ?? "" };
}

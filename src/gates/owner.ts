// Whose fault a failing test is, so that it goes to the role that can fix it.
import { prompt } from "../core/prompts.ts";
import type { SuiteRun, TestResult } from "../core/tests.ts";
import { listed } from "../core/text.ts";
import type { TreeId } from "../core/trees.ts";
import { isTestPath } from "../languages/test-paths.ts";
import { describeFailures } from "../testing/results.ts";
import type { Gate } from "./gate.ts";
import { findResult } from "./starting-tests/outcomes.ts";

const OWNERS = ["the new test", "the environment", "the source", "already broken"] as const;
export type Owner = (typeof OWNERS)[number];

const ASSERTION = /\bassert|\bexpect(ed)?\b|\bwant\b|to (be|equal)|DID NOT RAISE/i;
const CODING_ERROR =
  /\b(Reference|Syntax|Type|Name|Attribute|Import|ModuleNotFound)Error\b|is not (defined|a function)/;

/** `before` is the run on the tree that the test writer was handed. */
export function findOwner(test: TestResult, baseline: SuiteRun | undefined, before: SuiteRun): Owner {
  const message = test.message ?? "";
  const [headline = ""] = message.trim().split("\n");
  if (baseline && findResult(test, baseline)?.status === "fail") return "already broken";
  if (test.needs) return "the environment";
  const earlier = findResult(test, before)?.status;
  if (earlier === "fail") return "the source";
  // The source is as it was, so only the writer can have broken a test that passed.
  if (test.unloaded || (earlier === "pass" && before.perTest)) return "the new test";
  const [place] = test.trace ?? [];
  const isInTest = !place || isTestPath(place.path);
  return isInTest && !ASSERTION.test(headline) && CODING_ERROR.test(message) ? "the new test" : "the source";
}

/**
 * Routes the failures after a test writer's work on `base`. Only a test that is broken in itself goes back to its
 * writer, who would weaken any other until it passed. With `hasAuthor`, faults of the source are left for the author.
 */
export function ownerGate(base: TreeId, hasAuthor: boolean): Gate {
  return {
    name: "owner",
    onError: "reject",
    async judge({ tree }, { runner, task }) {
      const before = (base === task.start && task.baseline) || (await runner.test(base));
      const { tests } = await runner.test(tree, { ownCommand: true });
      const failing = tests.filter(({ status }) => status === "fail");
      const of = (owner: Owner): TestResult[] =>
        failing.filter((test) => findOwner(test, task.baseline, before) === owner);
      const shares = OWNERS.filter((owner) => of(owner).length > 0);
      const detail = shares.map((owner) => `${owner}: ${listed(of(owner).map(({ name }) => name))}`).join("; ");
      const own = of("the new test");
      if (own.length > 0) {
        const feedback = prompt("roles#fix-tests", { failures: describeFailures(own) });
        return { result: "fail", detail, feedback, faults: own.length };
      }
      const isOrphaned = shares.includes("the environment") || (shares.includes("the source") && !hasAuthor);
      if (isOrphaned) return { result: "fail", detail, faults: 0 };
      return { result: "pass", detail: detail || "no test fails" };
    },
  };
}

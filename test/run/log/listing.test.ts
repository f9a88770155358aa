import fs from "node:fs";
import { beforeEach, expect, test, vi } from "vitest";
import { readStartTime } from "../../../src/os/lock.ts";
import { follow, listRuns, readableRuns, runDir } from "../../../src/run/log/catalog.ts";
import { EventLog, logFile } from "../../../src/run/log/log.ts";
import { folder } from "../../support/folders.ts";

beforeEach(() => void vi.stubEnv("XDG_STATE_HOME", folder()));

const DEAD = { birth: "another" };
const ended = (status, reason = "") => ({ type: "ended", status, reason, receipt: "" });
const note = (text) => ({ type: "note", text });

function run(id, about, ...events) {
  const log = new EventLog(runDir(id));
  const started = {
    id,
    kind: "run",
    task: "T",
    root: "/r",
    pid: process.pid,
    birth: readStartTime(process.pid),
    ...about,
  };
  for (const event of [{ type: "started", ...started }, ...events]) log.append(event);
  return log;
}

test("a status is right whatever the sizes and words of a log's lines", () => {
  const long = "é".repeat(9000);
  run("a", {}, note(long), ended("verified"), { type: "applied", files: ["x"] });
  run("b", { task: long }, ended("failed"));
  run("c", {}, ended("error", long));
  run("d", DEAD, note(JSON.stringify(ended("verified"))));
  run("e", {});
  run("f", {}, ended("stopped"));
  fs.writeFileSync(logFile(runDir("f")), "damaged\n");
  const statuses = Object.fromEntries(listRuns(true).map(({ id, status }) => [id, status]));
  expect(statuses).toEqual({ a: "verified", b: "failed", c: "error", d: "died", e: "running" });
});

test("children stand under their parent, and a dead run is listed until it is taken up", () => {
  run("a", {});
  run("b", DEAD);
  run("c", { parent: "a" });
  run("d", { parent: "a" });
  expect(listRuns(false).map(({ id }) => id)).toEqual(["b", "a", "c", "d"]);
  run("e", { continues: "b" }, ended("verified"));
  expect(listRuns(false).map(({ id }) => id)).toEqual(["a", "c", "d"]);
});

test("follow gives each event once, and ends with the run or with its process", async () => {
  const log = run("a", {});
  const later = [note("é"), ended("verified")];
  const types = [];
  for await (const { type } of follow("a")) {
    types.push(type);
    if (later[0]) log.append(later.shift());
  }
  run("b", DEAD);
  for await (const { type } of follow("b")) types.push(type);
  expect(types).toEqual(["started", "note", "ended", "started"]);
});

test("runs are chosen by their first line, however long, and a damaged one hides no other", () => {
  run("a", { task: "é".repeat(9000) }, ended("failed"));
  run("b", { root: "/elsewhere" });
  run("c", DEAD);
  run("d", {});
  fs.writeFileSync(logFile(runDir("d")), "damaged\n");
  fs.mkdirSync(runDir("e"));
  const chosen = [...readableRuns(({ root }) => root === "/r")];
  expect(chosen.map(({ id, status }) => `${id} ${status}`)).toEqual(["c died", "a failed"]);
});

import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { onTestFinished } from "vitest";
import { runProcess } from "../../src/os/process.ts";

// Not under /tmp: the sandbox hides that, so tests of what it hides would pass by luck.
const BASE = path.join(homedir(), ".cache", "pawl-tests");

/** A folder with these files, removed when the test ends. */
export function folder(files = {}) {
  fs.mkdirSync(BASE, { recursive: true });
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(BASE, "case-")));
  onTestFinished(() => fs.rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  writeFiles(dir, files);
  return dir;
}

export function writeFiles(dir, files) {
  for (const [file, content] of Object.entries(files)) {
    const target = path.resolve(dir, file);
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.writeFileSync(target, content);
  }
}

/** A site with no sandbox. */
export function plainSite(dir) {
  const env = { ...process.env, CI: "true" };
  return {
    dir,
    root: dir,
    scratch: folder(),
    env,
    run: (command, options) =>
      runProcess("sh", ["-c", command], {
        ...options,
        cwd: path.join(dir, options.cwd ?? ""),
        env: { ...env, ...options.env },
      }),
  };
}

export const never = new AbortController().signal;

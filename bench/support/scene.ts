import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { AUTHOR, REVIEWER } from "../../test/support/model.ts";

const CLI = path.resolve(process.env.PAWL_CLI ?? "dist/pawl.js");

/** A committed project in a home of its own, on which the built CLI can be started. */
export class Scene {
  readonly base: string;
  readonly root: string;

  constructor(files: Record<string, string>) {
    // Not under /tmp, which the sandbox hides.
    fs.mkdirSync(path.join(homedir(), ".cache"), { recursive: true });
    this.base = fs.mkdtempSync(path.join(homedir(), ".cache", "pawl-bench-"));
    this.root = path.join(this.base, "project");
    this.write(files);
    this.git("init", "-q");
    this.git("add", "-A");
    this.git("commit", "-qm", "Start");
  }

  write(files: Record<string, string>): void {
    for (const [file, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(this.root, file)), { recursive: true });
      fs.writeFileSync(path.join(this.root, file), content);
    }
  }

  git(...args: string[]): string {
    const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"];
    return execFileSync("git", [...identity, ...args], { cwd: this.root, env: this.#env(), encoding: "utf8" });
  }

  pawl(url: string, ...args: string[]): ChildProcessWithoutNullStreams {
    const env = { ...this.#env(), PAWL_BASE_URL: url, PAWL_MODEL: AUTHOR, PAWL_REVIEWER_MODEL: REVIEWER };
    return spawn(process.execPath, [CLI, ...args, "--json"], { cwd: this.root, env });
  }

  remove(): void {
    fs.rmSync(this.base, { recursive: true, force: true });
  }

  #env(): NodeJS.ProcessEnv {
    return { PATH: process.env.PATH, HOME: path.join(this.base, "home") };
  }
}

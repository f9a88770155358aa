// What a command can reach on its loopback: the ports that the user granted, and the project's services.
import fs from "node:fs";
import type { Server } from "node:net";
import path from "node:path";
import { PawlError } from "../core/errors.ts";
import type { CommandOptions, CommandResult, Site } from "../core/site.ts";
import { setAwakeTimeout } from "../os/clock.ts";
import { removeAll } from "../os/files.ts";
import type { Rule, SandboxPolicy } from "../os/sandbox/policy.ts";
import { probeCommand, type Route, relayCommand, startRelay } from "../os/sandbox/ports.ts";
import { canMount, type SandboxBackend } from "../os/sandbox.ts";

export interface Service {
  command: string;
  /** It is ready once this port accepts a connection. */
  port: number;
}

interface NetworkSettings {
  backend: SandboxBackend;
  network: boolean;
  ports: readonly number[];
  services?: readonly Service[];
}

interface Runner extends Site {
  run(command: string, options: CommandOptions, policy?: Partial<SandboxPolicy>): Promise<CommandResult>;
}

const START_SECONDS = 120;
const READY = "[the service is ready]";
/** PostgreSQL and other servers refuse to run as root. */
const NOBODY = 65534;

export class Network {
  /** Whether each command has a loopback of its own. If not, it needs no relays. */
  readonly #isPrivate: boolean;
  readonly #folders: Record<"ports" | "services", string>;
  readonly #relays: Server[] = [];
  readonly #routes: Route[] = [];
  #running?: { site: Runner; stop: AbortController; failure: Promise<string | undefined>; ended: Promise<unknown>[] };

  constructor(
    private readonly settings: NetworkSettings,
    temp: string,
  ) {
    this.#isPrivate = canMount(settings.backend) && !settings.network;
    this.#folders = { ports: path.join(temp, "ports"), services: path.join(temp, "services") };
    const ports = settings.ports.filter((port) => !settings.services?.some((service) => service.port === port));
    for (const port of this.#isPrivate ? new Set(ports) : []) {
      const socket = path.join(this.#folders.ports, `${port}`);
      fs.mkdirSync(this.#folders.ports, { recursive: true });
      this.#relays.push(startRelay([socket, port]));
      this.#routes.push([port, socket]);
    }
  }

  /** `site` with the ports and services. A service that does not start fails the command, or throws if `isFatal`. */
  connect(site: Runner, isFatal: () => boolean): Site {
    const { services = [] } = this.settings;
    const run: Site["run"] = async (command, options) => {
      // The author and the judge must not share a database.
      if (services.length > 0 && this.#running?.site !== site) {
        const [stop, ended] = [new AbortController(), []];
        const failure = this.stopServices().then(() => this.#startAll(site, stop.signal, ended));
        this.#running = { site, stop, failure, ended };
      }
      // The services outlive this command, so its signal ends them only while it waits for them.
      const abort = (): void => this.#running?.stop.abort(options.signal.reason);
      options.signal.addEventListener("abort", abort);
      const failure = await this.#running?.failure.catch((error) =>
        this.stopServices().then(() => Promise.reject(error)),
      );
      options.signal.removeEventListener("abort", abort);
      const { prefix, rules } = this.#reach(services);
      if (!failure) return site.run(prefix + command, options, { rules });
      await this.stopServices();
      if (isFatal())
        throw new PawlError(failure, "Check `services` in pawl.toml. A service can write only to $TMPDIR.");
      options.onOutput?.(Buffer.from(failure), "stderr");
      return { code: 1, output: failure, timedOut: false };
    };
    return { ...site, run };
  }

  async stopServices(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    running?.stop.abort();
    await Promise.allSettled(running?.ended ?? []);
  }

  async close(): Promise<void> {
    await this.stopServices();
    for (const relay of this.#relays) relay.close();
  }

  #socket({ port }: Service): string {
    return path.join(this.#folders.services, `${port}`, ".socket");
  }

  #reach(services: readonly Service[]): { prefix: string; rules: Rule[] } {
    const routes = this.#isPrivate ? services.map((service): Route => [service.port, this.#socket(service)]) : [];
    const folders = [...this.#routes, ...routes].map(([, socket]) => path.dirname(`${socket}`));
    const rules = [...new Set(folders)].map((folder): Rule => ({ access: "read", path: folder }));
    return { prefix: relayCommand([...this.#routes, ...routes]), rules };
  }

  /** In order, so that a service can use those before it. Returns what went wrong, if anything did. */
  async #startAll(site: Runner, signal: AbortSignal, ended: Promise<unknown>[]): Promise<string | undefined> {
    const { services = [], backend } = this.settings;
    removeAll(this.#folders.services);
    for (const [index, service] of services.entries()) {
      const { command, port } = service;
      const tmp = path.dirname(this.#socket(service));
      fs.mkdirSync(tmp, { recursive: true });
      const { prefix, rules } = this.#reach(services.slice(0, index));
      const script = [
        this.#isPrivate
          ? prefix + relayCommand([[this.#socket(service), port]])
          : `if ${probeCommand(port, false)}; then echo "Another program is using port ${port}."; exit 1; fi`,
        `{ ${probeCommand(port, true)} && echo '${READY}'; } &`,
        // A command such as `pg_ctl start` returns, and leaves its server running.
        '/bin/sh -c -- "$PAWL_SERVICE" && exec sleep 2147483647',
      ];
      rules.push(
        { access: "write", path: tmp },
        ...(canMount(backend) ? [{ access: "write", path: "/tmp", source: tmp } as const] : []),
        // It keeps running while Pawl reads and edits the files.
        { access: "read", path: site.root, source: site.dir },
      );
      const policy = { rules, uid: process.getuid?.() || NOBODY };
      const env = { PAWL_SERVICE: command, TMPDIR: tmp };
      let output = "";
      let cancel = (): void => {};
      const failure = await new Promise<string | undefined>((resolve, reject) => {
        cancel = setAwakeTimeout(() => resolve(`did not open it in ${START_SECONDS} s`), START_SECONDS * 1000);
        const onOutput = (chunk: Buffer): void => {
          if (`${output}${chunk}`.includes(READY)) resolve(undefined);
          output = `${output}${chunk}`.slice(-2000);
        };
        const result = site.run(script.join("\n"), { signal, env, onOutput }, policy);
        ended.push(result.then(({ code }) => resolve(`exited with code ${code}`), reject));
      }).finally(() => cancel());
      if (failure) return `The service for port ${port} ${failure}:\n${output.trim()}`;
    }
    return undefined;
  }
}

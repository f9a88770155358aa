// Temporal is an optional dependency, so the type check cannot count on it. This is the part of its API that Pawl uses.

declare module "@temporalio/workflow" {
  export function proxyActivities<Activities>(options: object): Activities;
  export function proxyLocalActivities<Activities>(options: object): Activities;
  export function defineQuery(name: string): unknown;
  export function setHandler(query: unknown, handler: (...args: never[]) => unknown): void;
}

declare module "@temporalio/activity" {
  export function heartbeat(): void;
  export function cancellationSignal(): AbortSignal;
}

declare module "@temporalio/client" {
  export interface WorkflowHandle {
    result(): Promise<unknown>;
    query<Answer>(name: string, ...args: unknown[]): Promise<Answer>;
    terminate(reason: string): Promise<unknown>;
  }
  export class Connection {
    static connect(options: { address: string }): Promise<Connection>;
    withAbortSignal<Value>(signal: AbortSignal, call: () => Promise<Value>): Promise<Value>;
    close(): Promise<void>;
  }
  export class Client {
    constructor(options: { connection: Connection; namespace: string });
    workflow: { start(type: string, options: object): Promise<WorkflowHandle>; getHandle(id: string): WorkflowHandle };
  }
}

declare module "@temporalio/worker" {
  export class DefaultLogger {
    constructor(level: "ERROR", log: (entry: { message: string }) => void);
  }
  export const Runtime: { install(options: { logger: DefaultLogger; shutdownSignals: [] }): unknown };
  export class NativeConnection {
    static connect(options: { address: string }): Promise<NativeConnection>;
    close(): Promise<void>;
  }
  export class Worker {
    static create(options: object): Promise<Worker>;
    runUntil(done: Promise<unknown>): Promise<unknown>;
  }
}

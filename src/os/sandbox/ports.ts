// A sandbox has a loopback of its own. A chosen port crosses into it through a Unix socket, with a relay at each end.
import net from "node:net";
import { shellQuote } from "../../core/text.ts";

/** A port on the loopback, or the path of a Unix socket. */
type Address = number | string;
export type Route = [listen: Address, connect: Address];

/** Also runs in the sandbox, from its source text, so it must not use anything outside itself. */
function relay(sockets: typeof net, [listen, connect]: Route): net.Server {
  const target = typeof connect === "number" ? { host: "localhost", port: connect } : { path: connect };
  const options = { allowHalfOpen: true, noDelay: true };
  const server = sockets.createServer(options, (client) => {
    const upstream = sockets.connect({ ...target, ...options });
    client.on("error", () => upstream.destroy()).pipe(upstream);
    upstream.on("error", () => client.destroy()).pipe(client);
  });
  return server.listen(listen);
}

/** Relays in Pawl's own process. */
export function startRelay(route: Route): net.Server {
  return relay(net, route).unref();
}

/** A line of shell that starts the relays in the background, and returns once they all listen. */
export function relayCommand(routes: readonly Route[]): string {
  if (routes.length === 0) return "";
  const script = `Promise.all(${JSON.stringify(routes)}.map((route) => events.once((${relay})(net, route), "listening")))
    .then(() => console.log())`;
  return `{ ${nodeCommand(script)} & } | read _\n`;
}

/** A shell command that succeeds if `address` accepts a connection, at once or, with `wait`, as soon as it does. */
export function probeCommand(address: Address, wait: boolean): string {
  const onError = wait ? "setTimeout(probe, 50)" : "process.exit(1)";
  return nodeCommand(
    `(function probe() { net.connect(${JSON.stringify(address)}, () => process.exit()).on("error", () => ${onError}) })()`,
  );
}

function nodeCommand(script: string): string {
  return `NODE_OPTIONS= NODE_EXTRA_CA_CERTS= ${shellQuote(process.execPath)} -e ${shellQuote(script)}`;
}

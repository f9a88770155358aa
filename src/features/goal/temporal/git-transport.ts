import { PawlError } from "../../../core/errors.ts";
import type { TreeId } from "../../../core/trees.ts";
import { Git } from "../../../os/git.ts";
import { EMPTY_TREE } from "../../../workspace/objects.ts";
import type { Store } from "../../../workspace/store.ts";

/** Where one goal's trees are on the remote, and the tree that the others derive from. */
export interface TransportKey {
  goal: string;
  base: TreeId;
}

const WIRE_VERSION = 2;
const JSON_FILE = "note.json";
const SENDER = "Pawl <pawl@localhost> 946684800 +0000";

/** Each machine resolves the remote's name itself, because the URL may hold a password. */
export async function remoteUrl({ repository }: Store, remote: string): Promise<string> {
  const git = Git.user(repository.root);
  const address = await git.text(["ls-remote", "--get-url", "--end-of-options", remote]);
  await git.text(["ls-remote", "--end-of-options", address, "HEAD"]).catch((error: Error) => {
    throw new PawlError(`The remote cannot be reached: ${error.message}`, "Check --remote.");
  });
  return address;
}

/** Moves trees between stores, as commits under refs/pawl/ on a git remote. */
export class GitTransport {
  /** The store, with the user's credentials. It has no refs, so git must not run gc on it. */
  readonly #git: Git;

  constructor(
    private readonly store: Store,
    private readonly address: string,
    private readonly key: TransportKey,
  ) {
    if (!/^\w+ [0-9a-f]{40}$/.test(`${key.goal} ${key.base}`)) throw new PawlError("Invalid goal id or base tree.");
    this.#git = Git.user(store.repository.root, { GIT_DIR: store.dir, GIT_TERMINAL_PROMPT: "0" });
  }

  async send(tree: TreeId): Promise<TreeId> {
    const refspec = `+${await this.#wrapInCommit(tree)}:${this.#refName(tree)}`;
    await this.#git.text(["push", "-q", "--", this.address, refspec]);
    return tree;
  }

  async receive(tree: TreeId): Promise<void> {
    const ref = this.#refName(tree);
    const isHere = await this.store.git.text(["rev-list", "--objects", "--quiet", tree]).then(
      () => true,
      () => false,
    );
    if (isHere) return;
    const { base } = this.key;
    if (tree !== base) await this.receive(base);
    const known = tree === base ? [] : [`--negotiation-tip=${await this.#wrapInCommit(base)}`];
    const quietly = ["-q", "--no-tags", "--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules"];
    await this.#git.text(["fetch", ...quietly, ...known, "--", this.address, ref]);
  }

  async sendJson(note: object): Promise<TreeId> {
    const bytes = Buffer.from(JSON.stringify({ version: WIRE_VERSION, note }));
    return this.send(await this.store.withEdits(EMPTY_TREE, new Map([[JSON_FILE, bytes]])));
  }

  async receiveJson<Value>(tree: TreeId): Promise<Value> {
    await this.receive(tree);
    const { version, note } = JSON.parse(String(await this.store.read(tree, JSON_FILE)));
    if (version === WIRE_VERSION) return note;
    throw new PawlError("The goal and its workers run different versions of Pawl.", "Install one version on them all.");
  }

  /** Deletes the goal's refs from the remote. */
  async clear(): Promise<void> {
    const refs = `refs/pawl/${this.key.goal}/*`;
    await this.#git.text(["push", "-q", "--prune", "--", this.address, `${refs}:${refs}`]);
  }

  #refName(tree: TreeId): string {
    if (!/^[0-9a-f]{40}$/.test(tree)) throw new PawlError("Invalid tree id.");
    return `refs/pawl/${this.key.goal}/${tree}`;
  }

  /** The same on every machine. With the base as its parent, git sends only what differs. */
  async #wrapInCommit(tree: TreeId): Promise<string> {
    const { base } = this.key;
    const parent = tree === base ? "" : `parent ${await this.#wrapInCommit(base)}\n`;
    const input = `tree ${tree}\n${parent}author ${SENDER}\ncommitter ${SENDER}\n\nIn transit\n`;
    return this.store.git.text(["hash-object", "-w", "-t", "commit", "--stdin"], { input });
  }
}

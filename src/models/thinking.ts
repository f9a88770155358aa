const OPENINGS = ["<think>", "<thinking>", "[THINK]"];
const CLOSING = "</think>";

/** Where the answer starts in `content`: after any thinking, and so at its end while the thinking goes on. */
export function answerStart(content: string): number {
  const opened = OPENINGS.find((tag) => content.trimStart().startsWith(tag));
  const closing = opened ? `${opened[0]}/${opened.slice(1)}` : CLOSING;
  const at = content.indexOf(closing);
  if (at < 0) return opened ? content.length : 0;
  // Many templates put the opening tag in the prompt, so that only the closing one is streamed.
  if (!opened && isQuoted(content.slice(0, at), content[at + closing.length])) return 0;
  const rest = content.slice(at + closing.length);
  return content.length - rest.trimStart().length;
}

/** Whether `content` could still grow into an opening tag. */
export function mayOpen(content: string): boolean {
  return OPENINGS.some((tag) => tag.startsWith(content.trimStart()));
}

/** Whether a closing tag is part of the answer, as it is in code that handles such tags. */
function isQuoted(before: string, next: string | undefined): boolean {
  const isOpen = (text: string, mark: RegExp): boolean => (text.match(mark)?.length ?? 0) % 2 === 1;
  if (before.includes("<think>") || isOpen(before, /^ *```/gm)) return true;
  if (next === "\n") return false;
  const line = before.slice(before.lastIndexOf("\n") + 1);
  return isOpen(line, /(?<!\\)"/g) || isOpen(line, /`/g) || line.endsWith("'");
}

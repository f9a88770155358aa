const HEADLINE_CHARS = 100;

/** The start of a task, on one line. */
export function headline(task: string): string {
  const words = task
    .slice(0, 4 * HEADLINE_CHARS)
    .trim()
    .replace(/\s+/g, " ");
  if (words.length <= HEADLINE_CHARS) return words;
  return `${words.slice(0, HEADLINE_CHARS - 1).replace(/\p{Surrogate}$/u, "")}…`;
}

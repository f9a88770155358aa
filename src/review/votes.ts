const VERDICT_LINE = /^[\s*_#-]{0,12}verdict[\s*_]{0,6}:(.{1,200})$/gim;
const VERDICT_FIELD = /"verdict"\s{0,9}:\s{0,9}(?:"([^"\n]{1,200})"|(true|false|-?\d{1,20}))/gi;

/** A reply's vote: its last `VERDICT:` line or JSON verdict, in a form in which equal votes are equal. */
export function readVote(reply: string): string | undefined {
  const votes = [...reply.matchAll(VERDICT_LINE), ...reply.matchAll(VERDICT_FIELD)];
  const [, text, literal] = votes.sort((a, b) => a.index - b.index).at(-1) ?? [];
  const vote = (text ?? literal ?? "")
    .toLowerCase()
    .replace(/^[\s*_`"']+|[\s*_`"'.!]+$/g, "")
    .replace(/\s+/g, " ");
  // A seat that copies the instruction's placeholder has not voted.
  return vote === "" || /^<.*>$/.test(vote) ? undefined : vote;
}

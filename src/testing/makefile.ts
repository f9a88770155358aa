const DEEPEST_VARIABLE = 4;
const LONGEST_RECIPES = 100_000;

/** The recipes that `make` runs for these arguments, as one shell script. Only plain variables are expanded. */
export function recipesOf(makefile: string, args: string[]): string {
  const variables = new Map([["MAKE", "make"]]);
  const rules = new Map<string, { needs: string[]; recipe: string[] }>();
  let current: { needs: string[]; recipe: string[] }[] = [];
  for (const line of makefile.replaceAll("\\\n", " ").split("\n")) {
    const [, name, value] = /^(?:export +)?(\w+)\s*[:?+]*=(.*)/.exec(line) ?? [];
    const [, targets, needs, inline] = /^([^\s#:=][^#:=]*):+([^;#]*)(?:;(.*))?/.exec(line) ?? [];
    if (line.startsWith("\t")) for (const rule of current) rule.recipe.push(line.replace(/^[\s@+-]+/, ""));
    else if (name) variables.set(name, value?.trim() ?? "");
    else if (targets) {
      current = wordsOf(targets).map((target) => {
        const rule = rules.get(target) ?? { needs: [], recipe: [] };
        rules.set(target, rule);
        rule.needs.push(needs ?? "");
        if (inline) rule.recipe.push(inline);
        return rule;
      });
    }
  }

  const expand = (text: string, depth = DEEPEST_VARIABLE): string =>
    depth === 0 || text.length > LONGEST_RECIPES
      ? text
      : expand(
          text.replace(/\$[({](\w+)[)}]/g, (_, name) => variables.get(name)?.slice(0, 1000) ?? name.toLowerCase()),
          depth - 1,
        );
  const first = [...rules.keys()].filter((target) => !target.startsWith(".")).slice(0, 1);
  const goals = new Set(
    args.some((word) => /^\w[\w.:-]*$/.test(word) && rules.has(word)) ? args : args.length ? [] : first,
  );
  for (const goal of goals) for (const need of wordsOf(expand(rules.get(goal)?.needs.join(" ") ?? ""))) goals.add(need);
  return expand([...goals].flatMap((goal) => rules.get(goal)?.recipe ?? []).join("\n"));
}

function wordsOf(text: string): string[] {
  return text.match(/\S+/g) ?? [];
}

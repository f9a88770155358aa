// Turns V8's character ranges in a script into lines of the source files that it was made from.
const { existsSync, readFileSync } = require("node:fs");
const { SourceMap } = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const BUILD_FOLDER = /^(.*\/)?(dist|build|out|\.next)\//;

/** Returns a function from a script's coverage to a record for each of `paths` that the script holds. */
exports.lineMapper = ({ root, paths }, scriptSource) => {
  const targets = new Map(paths.map((name) => [path.join(root, name), name]));
  const byScript = new Map();
  /** Jest evaluates a module again for each test file, and mapping it is slow. */
  const byShape = new Map();

  function locate({ url, scriptId, functions }) {
    const file = toPath(url);
    if (!file.startsWith(`${root}/`) || file.includes("/node_modules/")) return [];
    const length = functions[0].ranges[0].endOffset;
    const shape = `${file} ${length}`;
    if (!byShape.has(shape))
      byShape.set(shape, targets.has(file) ? fromTarget(file, scriptId, length) : fromBuild(file));
    return byShape.get(shape);
  }

  function fromTarget(file, scriptId, length) {
    const [name, text] = [targets.get(file), readFileSync(file, "utf8")];
    if (text.length === length) return [{ path: name, words: findWords(text) }];
    const source = scriptSource(scriptId) ?? "";
    const map = readMap(source, file);
    if (map) return mapWords(source, map, (one) => (map.payload.sources.length > 1 ? find(one, map) : name));
    // Wrapping a module, or stripping its types, keeps its lines where they were.
    const extra = countLines(source) - countLines(text);
    if (extra >= 0 && extra <= 2) return [{ path: name, words: findWords(source) }];
    return [{ path: name, problem: "it is transformed with no source map" }];
  }

  function fromBuild(file) {
    const source = existsSync(file) ? readFileSync(file, "utf8") : "";
    const map = readMap(source, file);
    if (map)
      return map.payload.sources.some((one) => find(one, map)) ? mapWords(source, map, (one) => find(one, map)) : [];
    const own = path.relative(root, file);
    const stem = (name) => path.parse(name).name;
    return paths
      .filter((name) => BUILD_FOLDER.test(own) || stem(name) === stem(own))
      .map((name) => ({ path: name, copy: own }));
  }

  function find(source, { folder, payload }) {
    return targets.get(path.resolve(folder, toPath(payload.sourceRoot ?? ""), toPath(source)));
  }

  return (script) => {
    const isNew = !byScript.has(script.scriptId);
    if (isNew) byScript.set(script.scriptId, locate(script));
    return byScript.get(script.scriptId).flatMap(({ words, ...record }) => {
      if (!words) return isNew ? [record] : [];
      return [{ ...record, lines: coveredLines(words, script.functions, isNew) }];
    });
  };
};

function coveredLines(words, functions, isLoading) {
  const ranges = functions.flatMap((one) => one.ranges);
  const covered = new Uint8Array(ranges.reduce((most, range) => Math.max(most, range.endOffset), 0));
  // V8 lists a range before those inside it.
  for (const { startOffset, endOffset, count } of ranges) covered.fill(count > 0 ? 1 : 0, startOffset, endOffset);
  const lines = new Set(words.filter(({ offset }) => covered[offset]).map(({ line }) => line));
  // Loading `const double = (x) => 2 * x` does not run the function on that line.
  for (const { startOffset, endOffset, count } of isLoading ? functions.map((one) => one.ranges[0]) : [])
    if (count === 0) lines.delete(words.find(({ offset }) => startOffset <= offset && offset < endOffset)?.line);
  return [...lines];
}

function findWords(source) {
  const words = [];
  let [line, lineStart] = [1, 0];
  for (const { 0: text, index } of source.matchAll(/\n|[^\s(){}[\];,]+/g)) {
    if (text === "\n") [line, lineStart] = [line + 1, index + 1];
    else words.push({ offset: index, line, column: index - lineStart });
  }
  return words;
}

function mapWords(source, map, findTarget) {
  const files = new Map();
  const names = new Map(map.payload.sources.map((one) => [one, findTarget(one)]));
  for (const { offset, line, column } of findWords(source)) {
    const { generatedLine, originalSource, originalLine } = map.entries.findEntry(line - 1, column);
    const name = generatedLine === line - 1 && names.get(originalSource);
    if (name) (files.get(name) ?? files.set(name, []).get(name)).push({ offset, line: originalLine + 1 });
  }
  return [...files].map(([name, words]) => ({ path: name, words }));
}

function readMap(source, file) {
  const url = [...source.matchAll(/^\/\/# source[M]appingURL=(\S+)/gm)].at(-1)?.[1];
  if (!url) return undefined;
  const isInline = url.startsWith("data:");
  const location = isInline ? file : path.resolve(path.dirname(file), url);
  try {
    const payload = JSON.parse(isInline ? Buffer.from(url.split(",")[1], "base64") : readFileSync(location));
    return payload.sources && { payload, entries: new SourceMap(payload), folder: path.dirname(location) };
  } catch {
    // The map is missing or damaged.
    return undefined;
  }
}

function toPath(url) {
  return url.startsWith("file:") ? fileURLToPath(url) : url;
}

function countLines(text) {
  return text.trimEnd().split("\n").length;
}

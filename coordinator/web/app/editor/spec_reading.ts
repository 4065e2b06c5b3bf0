// Reads a spec's YAML. Every value but null stays the text that was written, so 1.10, no and 3e2
// are never converted here: what they mean is for `serve` to say.
import {
  Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  YAMLParseError,
} from "yaml";

export type Value = string | null | Value[] | { [name: string]: Value };

export interface ParsedSpec {
  document: Document;
  lines: LineCounter;
  /** With aliases and merge keys resolved. Undefined if the text is not a mapping in valid YAML. */
  values?: Record<string, Value>;
}

export function isMapping(value: Value | undefined): value is Record<string, Value> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const OPTIONS: Parameters<typeof parseDocument>[1] = {
  schema: "failsafe",
  customTags: ["null"],
  merge: true,
  logLevel: "error",
};

/** It never throws. What is wrong with the text is in the document's `errors`. */
export function parseYaml(text: string, lineCounter?: LineCounter): Document {
  try {
    return parseDocument(text, { ...OPTIONS, lineCounter });
  } catch {
    // The parser has overflowed the stack.
    const document = parseDocument("", OPTIONS);
    document.errors.push(new YAMLParseError([0, 0], "IMPOSSIBLE", "it is nested too deep"));
    return document;
  }
}

function valuesOf(document: Document): ParsedSpec["values"] {
  if (document.errors.length > 0) return undefined;
  try {
    const values = JSON.parse(JSON.stringify(document.toJS() ?? {})) as Value;
    return isMapping(values) ? values : undefined;
  } catch {
    // An alias has no anchor, lies within its own anchor, or expands too far.
    return undefined;
  }
}

export function parseSpec(text: string): ParsedSpec {
  const lines = new LineCounter();
  const document = parseYaml(text, lines);
  return { document, lines, values: valuesOf(document) };
}

/** "load.stages[0].rate" gives load, stages, 0 and rate. */
export function namesIn(path: string): string[] {
  return path.split(/[.[\]]+/).filter((name) => name !== "");
}

/** Null if the key is absent or has no value. */
export function valueAt({ values }: ParsedSpec, path: string): Value {
  let value: Value | undefined = values;
  for (const name of namesIn(path)) {
    if (Array.isArray(value)) value = value[Number(name)];
    else value = isMapping(value) ? value[name] : undefined;
  }
  return value ?? null;
}

export function isSet(spec: ParsedSpec, path: string): boolean {
  return valueAt(spec, path) !== null;
}

/** Such as "target", or "targets[0]" and "targets[1]". */
export function targetPaths(spec: ParsedSpec): string[] {
  const list = valueAt(spec, "targets");
  return ["target", ...(Array.isArray(list) ? list.map((_, index) => `targets[${index}]`) : [])];
}

/** `start` is the node at which the member's line begins. */
function memberOf(node: unknown, name: string): { start: unknown; value: unknown } | undefined {
  if (isSeq(node)) return { start: node.items[Number(name)], value: node.items[Number(name)] };
  if (!isMap(node)) return undefined;
  const pair = node.items.find(({ key }) => isScalar(key) && key.value === name);
  return pair && { start: pair.key, value: pair.value };
}

/** The line of the key, or else of the nearest one around it. */
export function lineOf({ document, lines }: ParsedSpec, path: string): number | undefined {
  let node: unknown = document.contents;
  let line: number | undefined;
  for (const name of namesIn(path)) {
    const member = memberOf(node, name);
    if (!isNode(member?.start) || !member?.start.range) break;
    line = lines.linePos(member.start.range[0]).line;
    node = member.value;
  }
  return line;
}

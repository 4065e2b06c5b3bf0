// Changes one key of a spec's YAML, and keeps all other keys, their spellings and the comments.
import {
  Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  Node,
  Pair,
  Scalar,
  visit,
  YAMLMap,
  YAMLSeq,
} from "yaml";

import { isSet, namesIn, ParsedSpec, parseYaml } from "./spec_reading";

/** Where a new section goes. Any other goes last. */
const SECTION_ORDER = ["name", "preset", "target", "targets", "prompt", "output", "load"];

function print(document: Document): string {
  return document.toString({ lineWidth: 0 });
}

/** Some versions of libyaml, which `serve` reads with, end a value in brackets at a "?". */
export function textNode(text: string): Node {
  const scalar = new Scalar(text);
  if (text.includes("?")) scalar.type = Scalar.QUOTE_DOUBLE;
  return scalar;
}

export function listNode(texts: string[], { isInline = false } = {}): Node {
  const list = new YAMLSeq();
  list.items = texts.map(textNode);
  list.flow = isInline;
  return list;
}

/** Such as "{dist: uniform, min: 1, max: 9}". Anything else stays a text. */
export function collectionOrTextNode(text: string): Node {
  const { contents, errors } = parseYaml(text);
  return /^[[{]/.test(text) && errors.length === 0 && isNode(contents) ? contents : textNode(text);
}

function commentsOn(node: unknown): string[] {
  return isNode(node) ? [node.commentBefore ?? "", node.comment ?? ""].filter(Boolean) : [];
}

/** Whether one line of a form can stand for it with nothing lost. */
function fitsOnALine(root: Node): boolean {
  let fits = true;
  visit(root, {
    Node: (_, node) => {
      const hasLines = isScalar(node) && String(node.value).includes("\n");
      const hasInnerComment = node !== root && commentsOn(node).length > 0;
      if (isAlias(node) || node.anchor || hasLines || hasInnerComment) fits = false;
    },
  });
  return fits;
}

function isEmpty(node: unknown): boolean {
  return !isNode(node) || (isScalar(node) && node.value === null);
}

/** False where an edit would change other keys too, as through an anchor, or lose something. */
export function isEditable(spec: ParsedSpec, path: string): boolean {
  let node: unknown = spec.document.contents;
  for (const name of namesIn(path)) {
    if (isEmpty(node)) break;
    if (!isMap(node) || node.anchor) return false;
    node = node.get(name, true);
  }
  if (!spec.values) return false;
  return isEmpty(node) ? !isSet(spec, path) : fitsOnALine(node as Node);
}

/** A mapping or a list of the spec, on one line. Empty if it is not written at that very place. */
export function inlineText({ document }: ParsedSpec, path: string): string {
  const node = document.getIn(namesIn(path), true);
  if (!isCollection(node) || !fitsOnALine(node)) return "";
  const inline = parseYaml("");
  const copy = node.clone() as YAMLMap | YAMLSeq;
  inline.contents = Object.assign(copy, { flow: true, comment: null, commentBefore: null });
  return print(inline)
    .replace(/\s*\n\s*/g, " ")
    .trim();
}

function nameOf(pair: Pair): string {
  return String(isScalar(pair.key) ? pair.key.value : pair.key);
}

function pairIn(mapping: YAMLMap, name: string, order: string[]): Pair {
  const found = mapping.items.find((pair) => nameOf(pair) === name);
  if (found) return found;
  const rank = (each: string): number => (order.includes(each) ? order.indexOf(each) : Infinity);
  const next = mapping.items.findIndex((pair) => rank(nameOf(pair)) > rank(name));
  const added = new Pair(new Scalar(name), null);
  mapping.items.splice(next < 0 ? mapping.items.length : next, 0, added);
  return added;
}

function replaceValue(pair: Pair, node: Node): void {
  if (isNode(pair.value)) {
    node.comment = pair.value.comment;
    node.commentBefore = pair.value.commentBefore;
  }
  pair.value = node;
}

function put(mapping: YAMLMap, [name = "", ...inner]: string[], node: Node, order: string[]): void {
  const pair = pairIn(mapping, name, order);
  if (inner.length === 0) return replaceValue(pair, node);
  if (!isMap(pair.value) || pair.value.items.length === 0) replaceValue(pair, new YAMLMap());
  return put(pair.value as YAMLMap, inner, node, []);
}

/** Gives the comments that stood on what it removed. An empty `schedule` still means a schedule. */
function remove(mapping: YAMLMap, [name = "", ...inner]: string[]): string[] {
  const pair = mapping.items.find((each) => nameOf(each) === name);
  if (!pair) return [];
  let comments: string[] = [];
  if (inner.length > 0) {
    if (!isMap(pair.value)) return [];
    comments = remove(pair.value, inner);
    if (pair.value.items.length > 0 || name === "schedule") return comments;
  }
  mapping.items.splice(mapping.items.indexOf(pair), 1);
  return [...commentsOn(pair.key), ...commentsOn(pair.value), ...comments];
}

/** A null node removes the key, and its comments move to the end. The key must be editable. */
export function withKey(text: string, path: string, node: Node | null): string {
  const document = parseYaml(text);
  const root = isMap(document.contents) ? document.contents : new YAMLMap();
  // `serve` takes a text that opens with a brace and a quote for JSON, which this no longer is.
  root.flow = false;
  document.contents = root;
  if (node) {
    put(root, namesIn(path), node, SECTION_ORDER);
  } else {
    const comments = [...remove(root, namesIn(path)), document.comment ?? ""];
    document.comment = comments.filter(Boolean).join("\n") || null;
  }
  return root.items.length > 0 || document.comment || document.commentBefore ? print(document) : "";
}

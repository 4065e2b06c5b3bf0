// Finds the characters that a chat or a word processor puts in place of YAML's own. They are valid
// YAML, so they would become part of a name or a value without a sign.
import { isScalar, Scalar } from "yaml";

import { Problem } from "./problems";
import { ParsedSpec, Value } from "./spec_reading";

const ODD_SPACE = /[\u00a0\u2000-\u200b\u202f\u3000]/;
const ODD_SPACE_IN_SYNTAX = new RegExp(`^[ -]*([\\w-]+: *)?${ODD_SPACE.source}`);
/** `serve` ends a line at these, and the form does not. */
const ODD_LINE_BREAK = /[\u0085\u2028\u2029]|\r(?!$)/;
const CURLY_QUOTED = /^[“”„‘’].*[“”‘’]$/s;

const HAS_ODD_SPACE =
  "This has a no-break or invisible space, as from a web page. Type an ordinary space, or none.";
const HAS_ODD_LINE_BREAK = "This line has an invisible line break. Remove it.";
const HAS_CURLY_QUOTES = "Curly quotes would be sent as part of the text. Remove them.";

function onLine(text: string, form: RegExp, cause: string): Problem | undefined {
  const index = text.split("\n").findIndex((line) => form.test(line));
  return index < 0 ? undefined : { kind: "invalid", line: index + 1, cause };
}

function causeIn(text: string): string | undefined {
  if (ODD_SPACE.test(text.charAt(0) + text.slice(-1))) return HAS_ODD_SPACE;
  return CURLY_QUOTED.test(text) ? HAS_CURLY_QUOTES : undefined;
}

function pathOf(names: (string | number)[]): string {
  return names
    .map((name) => (typeof name === "number" ? `[${name}]` : `.${name}`))
    .join("")
    .slice(1);
}

/** A value in straight quotes or in a block is taken to be meant as it is. */
function problemsIn(spec: ParsedSpec, value: Value, names: (string | number)[]): Problem[] {
  const node = spec.document.getIn(names, true);
  const isBare = typeof value === "string" && isScalar(node) && node.type === Scalar.PLAIN;
  const cause = causeIn(String(names.at(-1) ?? "")) ?? (isBare ? causeIn(value) : undefined);
  if (cause) return [{ kind: "invalid", key: pathOf(names), cause }];
  if (typeof value === "string" || value === null) return [];
  const members = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return members.flatMap(([name, member]) => problemsIn(spec, member, [...names, name]));
}

export function lookalikeProblem(text: string, spec: ParsedSpec): Problem | undefined {
  const lineBreak = onLine(text, ODD_LINE_BREAK, HAS_ODD_LINE_BREAK);
  if (lineBreak) return lineBreak;
  if (spec.values) return problemsIn(spec, spec.values, [])[0];
  return onLine(text, ODD_SPACE_IN_SYNTAX, HAS_ODD_SPACE);
}

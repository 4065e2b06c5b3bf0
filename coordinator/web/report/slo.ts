// The results of SLO rules, as text and as lines in charts.
import { Bound } from "../components/chart/series";
import { figureAgainst, isKnown } from "../text/numbers";
import { duration } from "../text/times";
import { labelOf } from "./rows";
import { Results, SloResult } from "./summary";

export function sloPlace(result: SloResult, results: Results): string {
  return labelOf(result.region, results.targets ? result.target : "");
}

export function isMissed({ outcome }: SloResult): boolean {
  return outcome === "missed";
}

export function sloValue(result: SloResult): string {
  const space = result.unit === "ms" ? " " : "";
  const period = isKnown(result.worst_from_s)
    ? ` in the period from ${duration(result.worst_from_s)}`
    : "";
  if (!isKnown(result.value)) return `no value${period}, since ${result.why_no_value}`;
  return `${figureAgainst(result.value, result.bound)}${space}${result.unit}${period}`;
}

export function groupByRule(checks: SloResult[]): [string, SloResult[]][] {
  const rules = [...new Set(checks.map(({ rule }) => rule))];
  return rules.map((rule) => [rule, checks.filter((check) => check.rule === rule)]);
}

export function sloNote(isOpenLoop: boolean): string {
  const clock = isOpenLoop ? " Times count from when a request was due." : "";
  return `A failed or unsent request counts as infinitely slow.${clock}`;
}

/** One for each rule; a rule against the usual has one for each place. */
export function boundsOf(checks: SloResult[], results: Results, axis: Bound["axis"]): Bound[] {
  const bounds = new Map<string, Bound>();
  for (const check of checks) {
    const label = `SLO: ${check.rule}${check.usual ? ` in ${sloPlace(check, results)}` : ""}`;
    if (isKnown(check.bound)) bounds.set(label, { axis, value: check.bound, label });
  }
  return [...bounds.values()];
}

// The list's filters, which are the parameters of its address and of GET /runs alike.
import { Query } from "../api/client";
import { changeQuery } from "../navigation/location";

const PAGE_PARAMETERS = ["before", "after"];
const RUNS_ON_A_PAGE = 25;

/** A sweep is one row, unless the address asks for its steps. */
export function pathOfPage(query: URLSearchParams): string {
  const parameters = new URLSearchParams([...query].filter(([, value]) => value !== ""));
  if (!parameters.get("steps")) parameters.set("steps", "false");
  if (!parameters.get("limit")) parameters.set("limit", String(RUNS_ON_A_PAGE));
  return `runs?${parameters}`;
}

/** Pairs of a parameter and its value. */
export function filtersOf(query: URLSearchParams): [string, string][] {
  return [...query].filter(([name, value]) => value !== "" && !PAGE_PARAMETERS.includes(name));
}

export function isLaterPage(query: URLSearchParams): boolean {
  return PAGE_PARAMETERS.some((name) => query.get(name));
}

/** Goes back to the newest page. */
export function changeFilters(changes: Query, options?: { replaces: boolean }): void {
  changeQuery({ ...changes, before: null, after: null }, options);
}

/** `label` is NAME=VALUE, or NAME for any value. */
export function addLabelFilter(query: URLSearchParams, label: string): void {
  changeFilters({ label: [...new Set([...query.getAll("label"), label])] });
}

export function removeFilter(query: URLSearchParams, name: string, value: string): void {
  changeFilters({ [name]: query.getAll(name).filter((other) => other !== value) });
}

export function isDate(text: string): boolean {
  return /^[12]\d{3}-\d\d-\d\d$/.test(text);
}

/** Values of `from`, with their words. */
export const PERIODS = new Map([
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
]);

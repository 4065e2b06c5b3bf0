// The part of a run that the screen shows. It is in the address, as the API takes it.
import { changeQuery, useLocation } from "../navigation/location";

/** Each end is a time since the start or a date, or empty for the run's own. */
export interface TimeWindow {
  from: string;
  to: string;
}

export const WHOLE_RUN: TimeWindow = { from: "", to: "" };

export function useWindow(): TimeWindow {
  const { query } = useLocation();
  return { from: query.get("from") ?? "", to: query.get("to") ?? "" };
}

export function isCut({ from, to }: TimeWindow): boolean {
  return from !== "" || to !== "";
}

/** "10s to the end". */
export function windowText({ from, to }: TimeWindow): string {
  return `${from || "0s"} to ${to || "the end"}`;
}

export function showWindow(cut: TimeWindow): void {
  changeQuery({ ...cut, offset: null });
}

/** From seconds since the start, rounded to about a hundredth of the window. */
export function cutWindow(from: number, to: number): void {
  const decimals = Math.max(0, Math.min(6, 1 - Math.floor(Math.log10(to - from))));
  const text = (seconds: number): string => `${Number(seconds.toFixed(decimals))}s`;
  showWindow({ from: text(from), to: text(to) });
}

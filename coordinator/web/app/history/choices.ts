// What the History screen is to show: its address, with a default for the range.
import { utcTime } from "../../text/times";
import { useServerTime } from "../api/status";
import { useLocation } from "../navigation/location";
import { HistoryName } from "./names";

/** Each is a date or a distance such as "7d", or is empty. */
export interface Range {
  from: string;
  to: string;
}

/** As the parameters of GET /history/NAME. An empty one has the server's default. */
export interface Choices extends Range {
  name: string;
  metric: string;
  percentile: string;
  by: string;
  timezone: string;
}

export const HOUR_S = 3600;
export const DAY_S = 24 * HOUR_S;
export const WEEK_S = 7 * DAY_S;

export function utcDate(seconds: number): string {
  return utcTime(seconds).slice(0, 10);
}

/** Seven days that hold the name's last run: up to now if it is recent. */
export function useLatestWeek(listed: HistoryName | undefined): Range {
  const now = useServerTime();
  if (!listed || now - listed.last_at < WEEK_S - HOUR_S) return { from: "7d", to: "" };
  // In some zones, the run has the next day's date.
  const end = listed.last_at + DAY_S;
  return { from: utcDate(end - 6 * DAY_S), to: utcDate(end) };
}

export function useChoices(usualRange: Range): Choices {
  const { query } = useLocation();
  const read = (name: string): string => query.get(name) ?? "";
  const range = read("from") || read("to") ? { from: read("from"), to: read("to") } : usualRange;
  return {
    name: read("name"),
    metric: read("metric"),
    percentile: read("percentile"),
    by: read("by"),
    timezone: read("timezone"),
    ...range,
  };
}

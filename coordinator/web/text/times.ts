// Moments and lengths of time as text.
import { isKnown, Maybe, UNKNOWN } from "./numbers";

/** "2026-03-01 21:00", from Unix seconds. */
export function utcTime(seconds: Maybe): string {
  if (!isKnown(seconds)) return UNKNOWN;
  return new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ");
}

/** "21:00:07.250", from Unix seconds: precise enough to find a request in a server's log. */
export function utcTimeOfDay(seconds: number): string {
  return new Date(seconds * 1000).toISOString().slice(11, 23);
}

/** "9.2 s", "2 min 5 s" or "3 h 20 min". */
export function duration(seconds: number): string {
  if (seconds < 119.95) return `${Number(seconds.toFixed(seconds < 1 ? 2 : 1))} s`;
  const inTwoUnits = (count: number, large: string, small: string): string => {
    const rest = count % 60 > 0 ? ` ${count % 60} ${small}` : "";
    return `${Math.floor(count / 60)} ${large}${rest}`;
  };
  if (seconds < 3599.5) return inTwoUnits(Math.round(seconds), "min", "s");
  return inTwoUnits(Math.round(seconds / 60), "h", "min");
}

/** "40 s", "12 min", "3 h" or "5 days", rounded down. */
export function roughDuration(seconds: number): string {
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / (24 * 3600))} days`;
}

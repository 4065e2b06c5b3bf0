// Points in time. Every clock time in the app is UTC, so that colleagues in other zones read the same.
import { Maybe, isKnown, UNKNOWN } from "../../text/numbers";
import { roughDuration, utcTime } from "../../text/times";
import { useServerTime } from "../api/status";

/** "12 min ago" or "in 3 h", from Unix seconds. Pointing at it shows the time itself. */
export function RelativeTime({ at }: { at: Maybe }): JSX.Element {
  const now = useServerTime();
  if (!isKnown(at)) return <>{UNKNOWN}</>;
  const distance = roughDuration(Math.abs(now - at));
  return (
    <time dateTime={new Date(at * 1000).toISOString()} title={`${utcTime(at)} UTC`}>
      {at > now + 1 ? `in ${distance}` : `${distance} ago`}
    </time>
  );
}

/** "2026-03-01 14:05 UTC (12 min ago)". */
export function Moment({ at }: { at: Maybe }): JSX.Element {
  if (!isKnown(at)) return <>{UNKNOWN}</>;
  return (
    <span>
      {utcTime(at)} UTC{" "}
      <span className="faint">
        (<RelativeTime at={at} />)
      </span>
    </span>
  );
}

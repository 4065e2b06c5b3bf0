// The trend's x axis, and the marks of notes along it.
import { Axis, Divider } from "../../components/chart/series";
import { Note } from "../../history/history";
import { DAY_S, HOUR_S } from "./choices";
import { Periods } from "./trend";

const MOST_TICKS = 10;
const TICK_DISTANCES_S = [HOUR_S, 3 * HOUR_S, 6 * HOUR_S, DAY_S];

/** Notes within this share of the axis have one label. */
const LABEL_SHARE = 1 / 12;

/** A longer axis names the year too. */
const MOST_DAYS_WITHOUT_YEAR = 180;

const DAY_PARTS = { month: "short", day: "numeric", timeZone: "UTC" } as const;
const DAY_FORMAT = new Intl.DateTimeFormat("en", DAY_PARTS);
const DATE_FORMAT = new Intl.DateTimeFormat("en", { ...DAY_PARTS, year: "numeric" });

/** "Mar 1" for a day or a midnight, and else "Mar 1 14:00". */
function periodText(seconds: number, { lengthS, from, to }: Periods): string {
  const time = new Date(seconds * 1000);
  const needsYear = to - from > MOST_DAYS_WITHOUT_YEAR * DAY_S;
  const day = (needsYear ? DATE_FORMAT : DAY_FORMAT).format(time);
  if (lengthS === DAY_S || seconds % DAY_S === 0) return day;
  return `${day} ${String(time.getUTCHours()).padStart(2, "0")}:00`;
}

/** A day's tick is in its middle, under its point. */
function ticksOf({ lengthS, from, to, starts }: Periods): number[] {
  const leastS = Math.max(lengthS, (to - from) / MOST_TICKS);
  const distanceS =
    TICK_DISTANCES_S.find((each) => each >= leastS) ?? Math.ceil(leastS / DAY_S) * DAY_S;
  const offsetS = lengthS === DAY_S ? DAY_S / 2 : 0;
  return starts.filter((start) => start % distanceS === 0).map((start) => start + offsetS);
}

export function timeAxis(periods: Periods): Axis {
  return {
    title: `UTC, a point for each ${periods.lengthS === DAY_S ? "day" : "hour"}`,
    min: periods.from,
    max: periods.to,
    ticks: ticksOf(periods),
    format: (seconds) => periodText(seconds, periods),
  };
}

/** A note's label is its place in the list. The last of some close ones has a label such as "2–4". */
export function noteDividers(notes: Note[], { from, to }: Periods): Divider[] {
  let first = 0;
  return notes.map(({ at }, index) => {
    const reach = (notes[first]?.at ?? at) + (to - from) * LABEL_SHARE;
    const next = notes[index + 1]?.at ?? Infinity;
    if (next <= Math.min(reach, to)) return { x: at, label: "" };
    const label = first === index ? `${index + 1}` : `${first + 1}–${index + 1}`;
    first = index + 1;
    return { x: at, label };
  });
}

// A history as lines over time, each beside the same times a week earlier.
import { Look, lookAt } from "../../components/chart/series";
import { History, HistoryCell, HistoryRow } from "../../history/history";
import { DAY_S, HOUR_S, WEEK_S } from "./choices";

/** One target in one region. It has at least one of the two rows. */
export interface TrendLine {
  key: string;
  label: string;
  target: string;
  look: Look;
  current?: HistoryRow;
  earlier?: HistoryRow;
}

/** Equal periods of UTC. Times are Unix seconds. */
export interface Periods {
  lengthS: number;
  from: number;
  to: number;
  starts: number[];
}

export interface Trend {
  history: History;
  periods: Periods;
  lines: TrendLine[];
}

function keyOf({ target, url, model, region }: HistoryRow): string {
  return JSON.stringify([target, url, model, region]);
}

/** The region, and whatever else tells the row from the others. */
function labelOf(row: HistoryRow, rows: HistoryRow[]): string {
  const ofTarget = rows.filter(({ target }) => target === row.target);
  const parts = [
    ofTarget.length < rows.length && row.target,
    ofTarget.some(({ url }) => url !== row.url) && row.url,
    ofTarget.some(({ model }) => model !== row.model) && row.model,
    row.region,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** A line that is only in the earlier week comes last, so that the others keep their colours. */
function linesOf(current: HistoryRow[], earlier: HistoryRow[]): TrendLine[] {
  const rows = new Map([...current, ...earlier].map((row) => [keyOf(row), row]));
  return [...rows].map(([key, row], index) => ({
    key,
    label: labelOf(row, [...rows.values()]),
    target: row.target,
    look: lookAt(index),
    current: current.find((each) => keyOf(each) === key),
    earlier: earlier.find((each) => keyOf(each) === key),
  }));
}

/** Every period of the range up to now, also those that the history has no column for. */
function periodsOf({ by, rows: [row] }: History, now: number): Periods {
  const lengthS = by === "day" ? DAY_S : HOUR_S;
  const start = row?.all.from ?? row?.cells[0]?.from ?? 0;
  const from = Math.floor(start / lengthS) * lengthS;
  const end = Math.min(row?.all.to ?? now, now);
  const count = Math.ceil((end - from) / lengthS);
  const starts = Array.from({ length: count }, (_, index) => from + index * lengthS);
  return { lengthS, from, to: from + count * lengthS, starts };
}

export function trendOf(history: History, earlier: History | undefined, now: number): Trend {
  return {
    history,
    periods: periodsOf(history, now),
    lines: linesOf(history.rows, earlier?.rows ?? []),
  };
}

/** More are hard to follow on one chart, each beside its earlier week. */
const MOST_LINES_TOGETHER = 4;

/** Each target's part of a crowded trend, by its name. It has none if one chart serves better. */
export function splitByTarget(trend: Trend): [string, Trend][] {
  const targets = [...new Set(trend.lines.map(({ target }) => target))];
  const isCrowded = trend.lines.length > Math.max(MOST_LINES_TOGETHER, targets.length);
  if (!isCrowded || targets.length === 1) return [];
  return targets.map((name) => [
    name,
    { ...trend, lines: trend.lines.filter(({ target }) => target === name) },
  ]);
}

/** The line's cell in each period, if it has one. */
export function cellsOf(
  line: TrendLine,
  week: "current" | "earlier",
  { lengthS, starts }: Periods,
): (HistoryCell | undefined)[] {
  const shiftS = week === "earlier" ? WEEK_S : 0;
  const periodOf = ({ from }: HistoryCell): number => Math.floor(((from ?? 0) + shiftS) / lengthS);
  const cells = new Map(line[week]?.cells.map((cell) => [periodOf(cell), cell]));
  return starts.map((start) => cells.get(start / lengthS));
}

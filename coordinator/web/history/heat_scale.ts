// Which colour a cell of the heat map gets.
import { isKnown } from "../text/numbers";
import { History, HistoryCell } from "./history";

/** From this share of failures, a cell's colour shows them, however fast the rest were. */
export const FAILING_PERCENT = 5;

export interface HeatScale {
  /** Gives 0 for the best value, and up to 1 for a worse one. */
  heatOf: (value: number) => number;
  /** The values whose heat is 0 and 1, if any cell has a heat. */
  ends?: [number, number];
}

export function failedPercent({ error_percent: percent, failed, count }: HistoryCell): number {
  return percent ?? (failed > 0 ? (100 * failed) / (count + failed) : 0);
}

export function isFailing(cell: HistoryCell): boolean {
  return failedPercent(cell) >= FAILING_PERCENT || cell.runs.down > 0;
}

/** Whether the cell shows its share of failures, which a map of errors has as its figure. */
export function addsFailures(cell: HistoryCell, history: History): boolean {
  return cell.failed > 0 && history.metric !== "errors";
}

/** By ratio, and full only from twice the best, so that noise does not look like trouble. */
export function heatScale(history: History): HeatScale {
  if (history.unit === "%")
    return { heatOf: (share) => Math.min(1, share / FAILING_PERCENT), ends: [0, FAILING_PERCENT] };
  const cells = history.rows.flatMap((row) => row.cells).filter((cell) => !isFailing(cell));
  const values = cells.map(({ value }) => value).filter(isKnown);
  if (values.length === 0) return { heatOf: () => 0 };
  const low = values.reduce((least, value) => Math.min(least, value));
  const high = values.reduce((most, value) => Math.max(most, value));
  const [best, worst] = history.more_is_better
    ? [high, Math.min(low, high / 2)]
    : [low, Math.max(high, 2 * low)];
  const ratio = (value: number): number => Math.log((value + 0.01) / (best + 0.01));
  const heatOf = (value: number): number =>
    Math.max(0, Math.min(1, ratio(value) / ratio(worst) || 0));
  return { heatOf, ends: [best, worst] };
}

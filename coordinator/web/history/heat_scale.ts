// Which colour a cell of the heat map gets.
import { isKnown } from "../text/numbers";
import { History, HistoryCell } from "./history";

/** From this share of failures, a cell's colour shows them, however fast the rest were. */
export const FAILING_PERCENT = 5;

/** Gives 0 for the best value, and up to 1 for a worse one. */
export type HeatScale = (value: number) => number;

export function failedPercent({ error_percent: percent, failed, count }: HistoryCell): number {
  return percent ?? (failed > 0 ? (100 * failed) / (count + failed) : 0);
}

export function isFailing(cell: HistoryCell): boolean {
  return failedPercent(cell) >= FAILING_PERCENT || cell.runs.down > 0;
}

/** By ratio, and full only from twice the best, so that noise does not look like trouble. */
export function heatScale(history: History): HeatScale {
  if (history.unit === "%") return (percent) => Math.min(1, percent / FAILING_PERCENT);
  const cells = history.rows.flatMap((row) => row.cells).filter((cell) => !isFailing(cell));
  const values = cells.map(({ value }) => value).filter(isKnown);
  if (values.length === 0) return () => 0;
  const low = values.reduce((least, value) => Math.min(least, value));
  const high = values.reduce((most, value) => Math.max(most, value));
  const ratio = (value: number): number => Math.log((value + 0.01) / (low + 0.01));
  const span = Math.max(ratio(high), Math.LN2);
  return (value) => {
    const distance = history.more_is_better ? ratio(high) - ratio(value) : ratio(value);
    return Math.max(0, Math.min(1, distance / span));
  };
}

// A history, as docs/history.md describes its JSON.
import { Maybe } from "../text/numbers";

export interface HistoryCell {
  value: number | null;
  /** Of the requests behind the value. */
  count: number;
  /** Or unsent. */
  failed: number;
  /** All that were due, less the cancelled. */
  requests: number;
  error_percent: Maybe;
  is_thin: boolean;
  is_partial: boolean;
  runs: { ok: number; missed: number; down: number; no_data: number };
  skipped: number;
  /** Unix seconds between which it counts; null for no bound. */
  from: number | null;
  to: number | null;
  notes: number[];
}

export interface HistoryRow {
  target: string;
  url: string;
  model: string;
  region: string;
  timezone: string;
  all: HistoryCell;
  cells: HistoryCell[];
  last_failure?: { status: string; cause: string; at: number; run: number };
}

export interface Note {
  id: number;
  at: number;
  text: string;
}

export interface History {
  name: string;
  metric: string;
  title: string;
  unit: string;
  more_is_better: boolean;
  by: string;
  timezone: string;
  hour: number | null;
  runs: number;
  first_at: number | null;
  last_at: number | null;
  columns: string[];
  rows: HistoryRow[];
  skips: { reason: string; count: number; first_at: number; last_at: number }[];
  notes: Note[];
  is_approximate: boolean;
  warnings: string[];
}

/** A cell with its place. The cell that pools a whole row has no column. */
export interface PlacedCell {
  row: HistoryRow;
  column?: string;
  cell: HistoryCell;
}

export function allCells({ rows }: History): HistoryCell[] {
  return rows.flatMap((row) => [...row.cells, row.all]);
}

/** A row's cells, and last the one that pools them. */
export function placedCells(row: HistoryRow, { columns }: History): PlacedCell[] {
  const cells = row.cells.map((cell, index) => ({ row, cell, column: columns[index] }));
  return [...cells, { row, cell: row.all }];
}

/** Text that finds the same cell in a renewed history, whose rows and columns may have moved. */
export function cellPosition({ row, column }: PlacedCell): string {
  return JSON.stringify([row.target, row.url, row.model, row.region, column]);
}

export function placedCellAt(history: History, position: string): PlacedCell | undefined {
  const cells = history.rows.flatMap((row) => placedCells(row, history));
  return cells.find((placed) => cellPosition(placed) === position);
}

/** Where a cell leads, if anywhere. */
export type CellAddress = (placed: PlacedCell) => string | undefined;

// Where a cell of the heat map leads.
import { History, PlacedCell } from "../../history/history";
import { Query } from "../api/client";
import { addresses } from "../navigation/addresses";

function instant(seconds: number | null): string | undefined {
  return seconds === null ? undefined : new Date(seconds * 1000).toISOString().replace(".000", "");
}

/** A column with a date needs none, since the cell's own times say it all. */
function columnFilter({ by }: History, { row, column }: PlacedCell): Query {
  if (column && by === "hour") return { hour: parseInt(column, 10), timezone: row.timezone };
  if (column && by === "weekday") return { weekday: column.toLowerCase(), timezone: row.timezone };
  return {};
}

/** The runs that it counted; or with none, the schedule that skipped its slots. */
export function cellAddress(history: History, placed: PlacedCell): string | undefined {
  const { name } = history;
  const { from, to, requests, runs, skipped } = placed.cell;
  if (requests > 0 || Object.values(runs).some((count) => count > 0)) {
    const times = { from: instant(from), to: instant(to) };
    return addresses.runs({ name, ...times, ...columnFilter(history, placed) });
  }
  return skipped > 0 ? addresses.schedule(name) : undefined;
}

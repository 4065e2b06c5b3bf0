// What the history's page says in words.
import { counted, figure } from "../text/numbers";
import { utcTime } from "../text/times";
import { History, HistoryCell, HistoryRow, Note, PlacedCell } from "./history";

/** "TTFT p95 (ms)". */
export function measureTitle(history: History): string {
  const unit = history.unit && !history.title.includes(history.unit) ? ` (${history.unit})` : "";
  return `${history.title}${unit}`;
}

export function historyTitle(history: History): string {
  const hour = history.hour === null ? "" : `, at ${String(history.hour).padStart(2, "0")}:00`;
  return `${measureTitle(history)} by ${history.by.replace("_", " and ")}${hour}`;
}

export function historySpan(history: History): string {
  const zone = history.timezone === "local" ? "each region's own time" : history.timezone;
  const times = `, from ${utcTime(history.first_at)} to ${utcTime(history.last_at)} UTC`;
  return `${counted(history.runs, "run")}${history.runs > 0 ? times : ""}, shown in ${zone}.`;
}

function noteText(note: Note): string {
  return `Note, ${utcTime(note.at)} UTC: ${note.text}`;
}

/** What went wrong with a cell's runs and slots, such as "2 down". */
export function cellTroubles({ runs, skipped }: HistoryCell): string[] {
  const counts = {
    down: runs.down,
    "no data": runs.no_data,
    skipped,
    "missed an SLO": runs.missed,
  };
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([name, count]) => `${figure(count)} ${name}`);
}

function placeOf({ target, region }: HistoryRow): string {
  return target === "default" ? region : `${region} for ${target}`;
}

function measuredText(
  { value, count, failed, is_thin: isThin }: HistoryCell,
  unit: string,
): string {
  if (count + failed === 0) return "no requests";
  const measured =
    value === null ? "no figure" : `${figure(value)} ${unit} from ${counted(count, "request")}`;
  const thin = isThin ? ", too few for this percentile" : "";
  return `${measured}${thin}; ${figure(failed)} failed or unsent`;
}

export function cellDescription({ row, column, cell }: PlacedCell, history: History): string {
  const facts = [measuredText(cell, history.unit), ...cellTroubles(cell)];
  const notes = history.notes.filter(({ id }) => cell.notes.includes(id));
  const place = `${placeOf(row)}, ${column ?? "all"}`;
  return [`${place}: ${facts.join("; ")}.`, ...notes.map(noteText)].join("\n");
}

/** Why there are gaps. */
export function historyEvents(history: History): string[] {
  const failures = history.rows.flatMap((row) => {
    const last = row.last_failure;
    if (!last) return [];
    const when = `at ${utcTime(last.at)} UTC, in run ${last.run}`;
    const what = last.status === "down" ? "was last down" : "last had no data";
    return [`${placeOf(row)} ${what} ${when}: ${last.cause}`];
  });
  const skips = history.skips.map((skip) => {
    const when = `from ${utcTime(skip.first_at)} to ${utcTime(skip.last_at)} UTC`;
    return `${figure(skip.count)} skipped, ${when}: ${skip.reason}`;
  });
  return [...failures, ...skips];
}

export function historyNotes(history: History): string[] {
  return history.notes.map(noteText);
}

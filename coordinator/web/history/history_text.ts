// What the history's page says in words.
import { counted, figure } from "../text/numbers";
import { utcTime } from "../text/times";
import { History, HistoryCell, Note } from "./history";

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
  return `${utcTime(note.at)} UTC: ${note.text}`;
}

/** The runs that measured nothing in a cell, such as "2 down". */
export function cellGaps(cell: HistoryCell): string[] {
  const counts = { down: cell.runs.down, "no data": cell.runs.no_data, skipped: cell.skipped };
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([name, count]) => `${figure(count)} ${name}`);
}

export function cellDescription(cell: HistoryCell, place: string, history: History): string {
  const facts = [
    `${place}: ${figure(cell.value)} ${history.unit} from ${counted(cell.count, "request")}`,
    `${figure(cell.failed)} failed or unsent`,
    ...(cell.runs.missed > 0 ? [`${counted(cell.runs.missed, "run")} missed an SLO`] : []),
    ...cellGaps(cell),
  ];
  const notes = history.notes.filter(({ id }) => cell.notes.includes(id));
  return [facts.join("; "), ...notes.map(noteText)].join("\n");
}

/** Why there are gaps. */
export function historyEvents(history: History): string[] {
  const failures = history.rows.flatMap(({ target, region, last_failure: last }) => {
    if (!last) return [];
    const place = target === "default" ? region : `${region} for ${target}`;
    const when = `at ${utcTime(last.at)} UTC, in run ${last.run}`;
    const what = last.status === "down" ? "was last down" : "last had no data";
    return [`${place} ${what} ${when}: ${last.cause}`];
  });
  const skips = history.skips.map((skip) => {
    const when = `from ${utcTime(skip.first_at)} to ${utcTime(skip.last_at)} UTC`;
    return `${figure(skip.count)} skipped, ${when}: ${skip.reason}`;
  });
  return [...failures, ...skips];
}

export function historyNotes(history: History): string[] {
  return history.notes.map((note) => `Note, ${noteText(note)}`);
}

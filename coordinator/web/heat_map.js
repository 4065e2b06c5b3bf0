// A history as a heat map. Each cell shows its figure too, so nothing relies on colour.
/* global element, figure, utcTime */
/* exported heatMap, historyTitle */
"use strict";

/** @param {object} history @returns {string} */
function historyTitle(history) {
  const unit = history.unit ? ` (${history.unit})` : "";
  const hour = history.hour === null ? "" : `, at ${String(history.hour).padStart(2, "0")}:00`;
  return `${history.title}${unit} by ${history.by}${hour}`;
}

/** @param {object} history @returns {function(number): number} 0 for the best figure, up to 1 */
function heatScale(history) {
  const values = history.rows.flatMap(({ cells }) => cells.map(({ value }) => value)).filter((value) => value !== null);
  const low = values.reduce((least, value) => Math.min(least, value), Infinity);
  const high = values.reduce((most, value) => Math.max(most, value), 0);
  if (history.metric === "errors") return (value) => value / Math.max(high, 5);
  // By ratio, and full only from twice the best, so that noise does not look like trouble.
  const ratio = (value) => Math.log((value + 0.01) / (low + 0.01));
  const span = Math.max(ratio(high), Math.LN2);
  return (value) => (history.more_is_better ? ratio(high) - ratio(value) : ratio(value)) / span;
}

/** @param {?number} value @returns {string} */
function shortFigure(value) {
  if (value === null) return "–";
  if (value > 0 && value < 0.05) return "<0.1";
  return value >= 10000 ? `${figure(Math.round(value / 1000))}k` : String(Number(value.toFixed(value >= 10 ? 0 : 1)));
}

/** What was not measured. @param {object} cell @returns {string[]} */
function cellGaps(cell) {
  const counts = { down: cell.runs.down, "no data": cell.runs.no_data, skipped: cell.skipped };
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([name, count]) => `${figure(count)} ${name}`);
}

/** @param {object} note @returns {string} */
function noteText(note) {
  return `${utcTime(note.at)} UTC: ${note.text}`;
}

/** @param {object} cell @param {string} place @param {object} history @returns {string} */
function cellTitle(cell, place, history) {
  const value = history.metric === "errors" ? (cell.value ?? "–") : figure(cell.value);
  const facts = [
    `${place}: ${value} ${history.unit} from ${figure(cell.count)} requests`,
    `${figure(cell.failed)} failed or unsent`,
    ...(cell.runs.missed > 0 ? [`${figure(cell.runs.missed)} missed an SLO`] : []),
    ...cellGaps(cell),
  ];
  const notes = history.notes.filter(({ id }) => cell.notes.includes(id));
  return [facts.join("; "), ...notes.map(noteText)].join("\n");
}

/** @param {object} cell @param {string} place @param {object} history @param {function(number): number} heat @returns {HTMLElement} */
function heatCell(cell, place, history, heat) {
  const node = element("td", "empty");
  if (cell.count + cell.failed > 0) {
    const level = cell.value === null ? 1 : Math.max(0, Math.min(1, heat(cell.value)));
    node.className = cell.failed > 0 ? "failures" : "";
    node.append(`${cell.is_thin ? "~" : ""}${shortFigure(cell.value)}`, element("small", "", figure(cell.count)));
    node.style.setProperty("--heat", level);
    node.classList.toggle("hot", level > 0.7);
  }
  node.append(...cellGaps(cell).map((text) => element("small", "gap", text)));
  node.classList.toggle("noted", cell.notes.length > 0);
  if (node.hasChildNodes() || cell.notes.length > 0) node.title = cellTitle(cell, place, history);
  return node;
}

/** @param {object} history @returns {string[]} why there are gaps, and the notes */
function historyEvents(history) {
  const failures = history.rows
    .filter((row) => row.last_failure)
    .map(({ target, region, last_failure: { status, at, run, cause } }) => {
      const place = target === "default" ? region : `${region} for ${target}`;
      return `${place} was last ${status} at ${utcTime(at)} UTC, in run ${run}: ${cause}`;
    });
  const skips = history.skips.map(
    ({ count, first_at: first, last_at: last, reason }) => `${figure(count)} skipped, from ${utcTime(first)} to ${utcTime(last)} UTC: ${reason}`,
  );
  return [...failures, ...skips, ...history.notes.map((note) => `Note, ${noteText(note)}`)];
}

/** @param {object} history @param {object[]} rows of one target @param {function(number): number} heat @returns {HTMLElement} */
function heatTable(history, rows, heat) {
  const heading = (column) => (history.by === "hour" ? column.slice(0, 2) : column.replace(/^\d{4}-/, ""));
  const headings = ["region", ...history.columns.map(heading), "all"].map((text) => element("th", "", text));
  const lines = rows.map((row) => {
    const zone = history.timezone === "local" ? [element("small", "", row.timezone)] : [];
    const cells = row.cells.map((cell, index) => heatCell(cell, `${row.region}, ${history.columns[index]}`, history, heat));
    return element("tr", "", element("td", "", row.region, ...zone), ...cells, heatCell(row.all, row.region, history, heat));
  });
  return element("div", "scroll", element("table", "heat", element("tr", "", ...headings), ...lines));
}

/** @param {object} history @returns {HTMLElement[]} */
function heatMap(history) {
  const heat = heatScale(history);
  const targets = new Map();
  for (const row of history.rows) {
    const label = `${row.target === "default" ? "" : `${row.target}: `}${row.url}${row.model ? `, ${row.model}` : ""}`;
    targets.set(label, [...(targets.get(label) ?? []), row]);
  }
  const zone = history.timezone === "local" ? "each region's own time" : history.timezone;
  const times = history.runs > 0 ? `, from ${utcTime(history.first_at)} to ${utcTime(history.last_at)} UTC` : "";
  const span = `${figure(history.runs)} runs${times}, shown in ${zone}.`;
  const key =
    "Stronger colour is worse. The small figure counts the requests; ~ too few for this percentile; a corner marks failures, and a bar a note.";
  const events = historyEvents(history).map((text) => element("li", "", text));
  return [
    ...[...targets].flatMap(([label, rows]) => [element("h3", "", label), heatTable(history, rows, heat)]),
    ...[`${span} ${key}`, ...history.warnings].map((text) => element("p", "note", text)),
    ...(events.length > 0 ? [element("ul", "note events", ...events)] : []),
  ];
}

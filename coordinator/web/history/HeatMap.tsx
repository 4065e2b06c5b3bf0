import { CSSProperties, Fragment } from "react";

import { useIsPrinting } from "../components/use_media";
import { CellReader } from "./CellReader";
import { addsFailures, heatScale } from "./heat_scale";
import { HeatKey } from "./HeatKey";
import "./HeatMap.css";
import { HeatColumn, HeatTable } from "./HeatTable";
import { allCells, CellAddress, History, HistoryRow } from "./history";
import { historyEvents, historyNotes, historySpan } from "./history_text";
import { useArrowKeys } from "./use_arrow_keys";

const COLUMNS_ON_SCREEN = 25;
const COLUMNS_ON_PAPER = 13;

/** The columns, cut into tables of about the same width that each fit. */
function splitColumns(history: History, most: number): HeatColumn[][] {
  const tables = Math.max(1, Math.ceil(history.columns.length / (most - 1)));
  const width = Math.ceil(history.columns.length / tables);
  const columns = history.columns.map((name, index) => ({ name, index }));
  return Array.from({ length: tables }, (_, table) => [
    ...columns.slice(table * width, (table + 1) * width),
    ...(table === tables - 1 ? [{ name: "all" }] : []),
  ]);
}

function rowsByTarget(history: History): [string, HistoryRow[]][] {
  const targets = new Map<string, HistoryRow[]>();
  for (const row of history.rows) {
    const name = row.target === "default" ? "" : `${row.target}: `;
    const label = `${name}${row.url}${row.model ? `, ${row.model}` : ""}`;
    targets.set(label, [...(targets.get(label) ?? []), row]);
  }
  return [...targets];
}

interface Props {
  history: History;
  /** Makes links of the cells. */
  addressOf?: CellAddress;
  /** A history whose warnings and notes are on the page already, and are not repeated. */
  beside?: History;
}

function Remarks({ history, beside }: Props): JSX.Element {
  const said = beside ? [...beside.warnings, ...historyNotes(beside)] : [];
  const isNew = (text: string): boolean => !said.includes(text);
  const events = [...historyEvents(history), ...historyNotes(history).filter(isNew)];
  return (
    <>
      {[historySpan(history), ...history.warnings.filter(isNew)].map((text) => (
        <p className="note" key={text}>
          {text}
        </p>
      ))}
      {events.length > 0 && (
        <ul className="note">
          {events.map((text, index) => (
            <li key={index}>{text}</li>
          ))}
        </ul>
      )}
    </>
  );
}

/** Every table of a map gets the same measures, so that all cells have one size. */
function measuresOf(history: History, tables: HeatColumn[][]): CSSProperties {
  const labels = history.rows.flatMap(({ region, timezone }) =>
    history.timezone === "local" ? [region, timezone] : [region],
  );
  return {
    "--columns": Math.max(...tables.map(({ length }) => length)),
    "--label-letters": Math.max("Region".length, ...labels.map(({ length }) => length)),
    "--small-lines": allCells(history).some((cell) => addsFailures(cell, history)) ? 2 : 1,
  } as CSSProperties;
}

/** A history: for each target, its regions against time. */
export function HeatMap({ history, addressOf, beside }: Props): JSX.Element {
  const arrowKeys = useArrowKeys();
  const scale = heatScale(history);
  const tables = splitColumns(history, useIsPrinting() ? COLUMNS_ON_PAPER : COLUMNS_ON_SCREEN);
  const className = history.metric === "errors" ? "heat-map of-errors" : "heat-map";
  return (
    <div className={className} style={measuresOf(history, tables)} {...arrowKeys}>
      <HeatKey history={history} scale={scale} />
      <CellReader history={history}>
        {rowsByTarget(history).map(([label, rows]) => (
          <Fragment key={label}>
            <h3>{label}</h3>
            {tables.map((columns, index) => (
              <HeatTable key={index} {...{ history, rows, columns, scale, addressOf }} />
            ))}
          </Fragment>
        ))}
      </CellReader>
      <Remarks history={history} beside={beside} />
    </div>
  );
}

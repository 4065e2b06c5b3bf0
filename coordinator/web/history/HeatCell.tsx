import { CSSProperties } from "react";

import { figure, UNKNOWN } from "../text/numbers";
import { failedPercent, HeatScale, isFailing } from "./heat_scale";
import { History, HistoryCell } from "./history";
import { cellDescription, cellGaps } from "./history_text";

interface Props {
  cell: HistoryCell;
  /** Its column's heading. */
  heading: string;
  place: string;
  history: History;
  scale: HeatScale;
  /** Makes it a link. */
  address?: string;
}

/** A figure with more heat than this is bold too. */
const HOT = 0.7;

function shortFigure(value: number | null): string {
  if (value === null) return UNKNOWN;
  if (value > 0 && value < 0.05) return "<0.1";
  if (value >= 10000) return `${figure(Math.round(value / 1000))}k`;
  return String(Number(value.toFixed(value >= 10 ? 0 : 1)));
}

/** Rounded down, so that it reaches neither 100% nor the failing share before the truth does. */
function shortPercent(percent: number): string {
  return percent < 1 ? "<1%" : `${Math.floor(percent)}%`;
}

function classesOf(cell: HistoryCell, heat: number): string {
  const applies = {
    empty: cell.count + cell.failed === 0,
    hot: heat > HOT,
    failing: isFailing(cell),
    "missed-slo": cell.runs.missed > 0,
    noted: cell.notes.length > 0,
  };
  return Object.entries(applies)
    .flatMap(([name, isSo]) => (isSo ? [name] : []))
    .join(" ");
}

/** It shows its failures as text too, so nothing relies on colour. */
function Figures({ cell, history }: Props): JSX.Element {
  const hasRequests = cell.count + cell.failed > 0;
  const addsFailures = cell.failed > 0 && history.metric !== "errors";
  return (
    <>
      {cell.is_thin && (
        <>
          ~<wbr />
        </>
      )}
      {hasRequests && shortFigure(cell.value)}
      {hasRequests && <small>{shortFigure(cell.count)}</small>}
      {addsFailures && <small className="trouble">✗{shortPercent(failedPercent(cell))}</small>}
      {cellGaps(cell).map((gap) => (
        <small className="trouble" key={gap}>
          {gap}
        </small>
      ))}
    </>
  );
}

export function HeatCell(props: Props): JSX.Element {
  const { cell, heading, place, history, scale, address } = props;
  const isBlank = cell.count + cell.failed + cellGaps(cell).length + cell.notes.length === 0;
  const heat = cell.value === null ? 0 : scale(cell.value);
  const style = { "--heat": heat } as CSSProperties;
  const description = cellDescription(cell, place, history);
  return (
    <td
      className={classesOf(cell, heat)}
      style={style}
      title={isBlank ? undefined : description}
      data-heading={heading}
    >
      {address ? (
        <a href={address} title={description} tabIndex={-1}>
          <Figures {...props} />
        </a>
      ) : (
        <Figures {...props} />
      )}
    </td>
  );
}

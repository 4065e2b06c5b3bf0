import { CSSProperties } from "react";

import { figure, UNKNOWN } from "../text/numbers";
import { addsFailures, failedPercent, HeatScale, isFailing } from "./heat_scale";
import { SIGNS } from "./heat_signs";
import { cellPosition, History, HistoryCell, PlacedCell } from "./history";
import { cellDescription } from "./history_text";

interface Props {
  placed: PlacedCell;
  /** Its column's heading. */
  heading: string;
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
  if (value >= 999_500) return `${Number((value / 1e6).toPrecision(2))}M`;
  if (value >= 9999.5) return `${figure(Math.round(value / 1000))}k`;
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
  };
  return Object.entries(applies)
    .flatMap(([name, isSo]) => (isSo ? [name] : []))
    .join(" ");
}

/** Failures have a figure or a sign too, so nothing relies on colour. */
function Contents({ placed: { cell }, history }: Props): JSX.Element {
  const hasRequests = cell.count + cell.failed > 0;
  return (
    <>
      <span className="heat-signs">
        {SIGNS.filter(({ applies }) => applies(cell)).map(({ name }) => (
          <span key={name} className={`heat-sign ${name}`} />
        ))}
      </span>
      {hasRequests && `${cell.is_thin ? "~" : ""}${shortFigure(cell.value)}`}
      {hasRequests && <small>{shortFigure(cell.count)}</small>}
      {addsFailures(cell, history) && (
        <small className="failed-share">✗{shortPercent(failedPercent(cell))}</small>
      )}
    </>
  );
}

/** One that leads nowhere is a button, so that it too can be chosen and read. */
export function HeatCell(props: Props): JSX.Element {
  const { placed, heading, history, scale, address } = props;
  const { cell } = placed;
  const isBlank = cell.count + cell.failed === 0 && !SIGNS.some(({ applies }) => applies(cell));
  const heat = cell.value === null ? 0 : scale.heatOf(cell.value);
  const Control = address ? "a" : "button";
  return (
    <td
      className={classesOf(cell, heat)}
      style={{ "--heat": heat } as CSSProperties}
      data-heading={heading}
      data-position={cellPosition(placed)}
    >
      {!isBlank && (
        <Control href={address} title={cellDescription(placed, history)} tabIndex={-1}>
          <Contents {...props} />
        </Control>
      )}
    </td>
  );
}

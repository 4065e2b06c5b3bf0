import { figure } from "../text/numbers";
import { addsFailures, FAILING_PERCENT, HeatScale, isFailing } from "./heat_scale";
import { SIGNS } from "./heat_signs";
import { allCells, History } from "./history";

/** What the heat map's colours and signs mean. It names only those that the map has. */
export function HeatKey({ history, scale }: { history: History; scale: HeatScale }): JSX.Element {
  const cells = allCells(history);
  return (
    <ul className="heat-key">
      {scale.ends && (
        <li>
          {figure(scale.ends[0])} <span className="sample ramp" /> {figure(scale.ends[1])}{" "}
          {history.unit}
        </li>
      )}
      {cells.some(isFailing) && (
        <li>
          <span className="sample failing" /> {FAILING_PERCENT}% or more failed, or a run was down
        </li>
      )}
      {SIGNS.filter(({ applies }) => cells.some(applies)).map(({ name, meaning }) => (
        <li key={name}>
          <span className={`heat-sign ${name}`} /> {meaning}
        </li>
      ))}
      {cells.some((cell) => addsFailures(cell, history)) && <li>✗ failed or unsent</li>}
      {cells.some((cell) => cell.is_thin) && <li>~ too few for this percentile</li>}
      <li>small figure: requests</li>
    </ul>
  );
}

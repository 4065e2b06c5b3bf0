import { figure } from "../text/numbers";
import { Color } from "./chart/series";
import "./StackedBar.css";

export interface Segment {
  label: string;
  value: number;
  /** Follows its figure. */
  detail?: string;
  color: Color;
}

interface Props {
  segments: Segment[];
  /** The value that fills the whole width. Bars that share it can be compared. */
  fullValue: number;
  unit: string;
}

const LEAST_NAMED_SHARE = 0.005;

/** Parts that follow one another. Those large enough to see are named below, with their figures. */
export function StackedBar({ segments, fullValue, unit }: Props): JSX.Element {
  const textOf = ({ label, value, detail }: Segment): string =>
    `${label} ${figure(value)} ${unit}${detail ? ` (${detail})` : ""}`;
  const total = segments.reduce((sum, { value }) => sum + value, 0);
  return (
    <>
      <div className="stacked-bar" aria-hidden="true">
        {segments.map((segment, index) => (
          <span
            key={index}
            title={textOf(segment)}
            style={{
              width: `${fullValue > 0 ? (100 * Math.max(0, segment.value)) / fullValue : 0}%`,
              background: `var(${segment.color})`,
            }}
          />
        ))}
      </div>
      <div className="stacked-figures">
        {segments
          .filter(({ value }) => value >= LEAST_NAMED_SHARE * total)
          .map((segment, index) => (
            <span key={index}>{textOf(segment)}</span>
          ))}
      </div>
    </>
  );
}

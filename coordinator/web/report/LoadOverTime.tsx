import { hasPoints } from "../components/chart/LineChart";
import { Dash, Series } from "../components/chart/series";
import { Maybe } from "../text/numbers";
import { labelOf, Place } from "./rows";
import { TimelinePoint } from "./summary";
import { TimeFrame } from "./time_frame";
import { TimeChart } from "./TimeChart";

interface Line {
  name: string;
  valueOf: (point: TimelinePoint) => Maybe;
  dash?: Dash;
  /** It is red, and drawn only if it happened. */
  isTrouble?: boolean;
}

const CHARTS: { title: string; unit: string; lines: Line[] }[] = [
  {
    title: "Requests a second",
    unit: "requests/s",
    lines: [
      { name: "sent", valueOf: (point) => point.requests_per_s },
      { name: "failed", valueOf: (point) => point.errors_per_s, isTrouble: true },
      { name: "unsent", valueOf: (point) => point.unsent_per_s, isTrouble: true, dash: "dashed" },
    ],
  },
  {
    title: "Requests in flight",
    unit: "requests",
    lines: [
      { name: "in flight", valueOf: (point) => point.in_flight },
      { name: "waiting for a first token", valueOf: (point) => point.waiting, dash: "dotted" },
      { name: "stalled", valueOf: (point) => point.stalled, isTrouble: true },
    ],
  },
  {
    title: "Inputs a second",
    unit: "inputs/s",
    lines: [{ name: "answered", valueOf: (point) => point.inputs_per_s }],
  },
  {
    title: "Output tokens a second",
    unit: "tokens/s",
    lines: [{ name: "output", valueOf: (point) => point.output_tokens_per_s }],
  },
];

function seriesOf({ target, look, group }: Place, line: Line): Series[] {
  const points = (group?.timeline ?? []).map((each) => ({ x: each.at_s, y: line.valueOf(each) }));
  const marker = target ? look.marker : undefined;
  const series = { label: labelOf(line.name, target), ...look, marker, dash: line.dash, points };
  if (!line.isTrouble) return hasPoints(series) ? [series] : [];
  return points.some(({ y }) => y) ? [{ ...series, color: "--bad", isFilled: true }] : [];
}

/** What each target was sent and gave back, over all regions. */
export function LoadOverTime(props: { totals: Place[]; frame: TimeFrame }): JSX.Element {
  const { totals, frame } = props;
  return (
    <div className="load-charts">
      {CHARTS.map(({ title, unit, lines }) => {
        const series = totals.flatMap((total) => lines.flatMap((line) => seriesOf(total, line)));
        return <TimeChart key={title} {...{ title, frame, series }} y={{ title: unit }} />;
      })}
    </div>
  );
}

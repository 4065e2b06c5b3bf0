import { Card } from "../components/Card";
import { hasPoints, LineChart } from "../components/chart/LineChart";
import { Series, STATISTIC_DASHES } from "../components/chart/series";
import { isKnown, Maybe } from "../text/numbers";
import { judgedTtft, Report, waitOf } from "./report";
import { labelOf, slicesOf, totalsOf } from "./rows";
import { Group } from "./summary";

interface Slicing {
  /** It follows the name of the wait. */
  title: string;
  axis: string;
  positionOf: (name: string, group?: Group) => Maybe;
}

const SLICINGS: Record<"lengths" | "turns" | "turn_ranges", Slicing> = {
  lengths: {
    title: "by prompt length",
    axis: "input tokens",
    positionOf: (_, group) => group?.input_tokens.mean,
  },
  turns: { title: "by turn", axis: "turn", positionOf: (name) => Number(name) },
  turn_ranges: {
    title: "by range of turns",
    axis: "first turn of the range",
    positionOf: (name) => parseInt(name, 10),
  },
};

interface Props {
  report: Report;
  dimension: keyof typeof SLICINGS;
}

function linesOf({ report, dimension }: Props): Series[] {
  const slices = slicesOf(report.summary, dimension);
  const metric = `${judgedTtft(report).key}_ms` as const;
  return totalsOf(report.summary).flatMap(({ target, look }) =>
    (["p95", "p50"] as const).map((statistic) => {
      const points = slices.flatMap(({ name, group, target: own }) => {
        const x = SLICINGS[dimension].positionOf(name, group);
        return own === target && isKnown(x) ? [{ x, y: group?.[metric][statistic] }] : [];
      });
      points.sort((one, other) => one.x - other.x);
      const dash = STATISTIC_DASHES[statistic];
      return { label: labelOf(statistic, target), marker: "circle", ...look, dash, points };
    }),
  );
}

export function TtftBySliceCard(props: Props): JSX.Element | null {
  const { title: slicing, axis } = SLICINGS[props.dimension];
  const title = `${waitOf(props.report).name} ${slicing}`;
  const series = linesOf(props);
  if (!series.some(hasPoints)) return null;
  const y = { title: `${judgedTtft(props.report).name} (ms)` };
  return (
    <Card title={title} isHalf>
      <LineChart title={title} series={series} x={{ title: axis, isCount: true }} y={y} />
    </Card>
  );
}

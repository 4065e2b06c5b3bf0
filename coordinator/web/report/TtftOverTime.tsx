import { useState } from "react";

import { hasPoints, hasWideRange, LineChart } from "../components/chart/LineChart";
import { Band, Series, STATISTIC_DASHES } from "../components/chart/series";
import { Choice } from "../components/Choice";
import { useHost } from "./host";
import { Incident } from "./incidents";
import { chartedTtft, Report, waitOf } from "./report";
import { Place, regionsOf } from "./rows";
import { boundsOf, isMissed } from "./slo";
import { SloResult, Statistic, STATISTICS, TtftKey } from "./summary";
import { TimeFrame } from "./time_frame";

interface Props {
  report: Report;
  frame: TimeFrame;
  incidents: Incident[];
}

const PERCENTS: Record<Statistic, number> = { p50: 50, p95: 95, p99: 99, max: 100 };

function statisticOf({ percentile }: SloResult): Statistic | undefined {
  return STATISTICS.find((statistic) => PERCENTS[statistic] === percentile);
}

/** That of a rule which was missed, else that of any rule. */
function firstChoice(checks: SloResult[], options: Statistic[]): Statistic {
  const missedFirst = [...checks.filter(isMissed), ...checks];
  return missedFirst.map(statisticOf).find((each) => each && options.includes(each)) ?? "p95";
}

function lineOf(ttft: TtftKey, { label, look, group }: Place, statistic: Statistic): Series {
  const key = `${ttft}_${statistic}_ms` as const;
  const points = (group?.timeline ?? []).map((point) => ({ x: point.at_s, y: point[key] }));
  return { label: `${label} ${statistic}`, ...look, dash: STATISTIC_DASHES[statistic], points };
}

/** An older `serve` gives only some. */
function statisticsWithValues(report: Report, ttft: TtftKey): Statistic[] {
  const regions = regionsOf(report.summary);
  return STATISTICS.filter((each) => regions.some((place) => hasPoints(lineOf(ttft, place, each))));
}

/** An only region has its p95 and p50 beside the chosen statistic. */
function drawnStatistics(regions: Place[], chosen: Statistic): Statistic[] {
  return regions.length === 1 ? [...new Set<Statistic>([chosen, "p95", "p50"])] : [chosen];
}

/** The lines are of the answered requests, so the periods that had others are marked. */
function unansweredBands(incidents: Incident[]): Band[] {
  return incidents
    .filter(({ kind }) => kind === "failed" || kind === "unsent")
    .flatMap(({ spans }) => spans)
    .map((span) => ({ ...span, label: "some were never answered", extent: "top" }));
}

/** The app keeps the choice in its address. */
function useStatistic(first: Statistic): [Statistic, (statistic: Statistic) => void] {
  const host = useHost();
  const [own, setOwn] = useState(first);
  return [host?.statistic ?? own, host?.chooseStatistic ?? setOwn];
}

export function TtftOverTime({ report, frame, incidents }: Props): JSX.Element | null {
  const { key, name, checks } = chartedTtft(report);
  const options = statisticsWithValues(report, key);
  const [chosen, setChosen] = useStatistic(firstChoice(checks, options));
  if (options.length === 0) return null;
  const regions = regionsOf(report.summary);
  const drawn = drawnStatistics(regions, chosen);
  const series = regions.flatMap((place) => drawn.map((each) => lineOf(key, place, each)));
  const times = series.flatMap(({ points }) => points.map(({ y }) => y));
  const drawnChecks = checks.filter((check) => drawn.includes(statisticOf(check) ?? chosen));
  return (
    <div className="titled-chart">
      <h3>
        {name}
        <Choice label="Statistic" options={options} chosen={chosen} onChoose={setChosen} />
      </h3>
      <LineChart
        {...frame}
        title={`${waitOf(report).name} over time`}
        series={series}
        y={{ title: `${name} (ms)`, isLogarithmic: hasWideRange(times) }}
        bounds={boundsOf(drawnChecks, report.summary, "y")}
        bands={[...frame.bands, ...unansweredBands(incidents)]}
      />
    </div>
  );
}

import { Card } from "../components/Card";
import { hasPoints, hasWideRange, LineChart } from "../components/chart/LineChart";
import { Axis, Series, STATISTIC_DASHES } from "../components/chart/series";
import { Column, Table } from "../components/Table";
import { counted, figure, isKnown, Maybe, percent } from "../text/numbers";
import { IdleRow, IdleTimes, isThin, percentileText, THIN_NOTE } from "./conversations";
import { Report } from "./report";
import { groupsOf, labelOf, Place, totalsOf } from "./rows";

interface Target extends Place {
  idle: IdleTimes;
}

interface Row extends IdleRow {
  label: string;
}

function columnsOf(report: Report): Column<Row>[] {
  return [
    { title: "idle time", cell: (row) => row.label },
    { title: "ok", cell: (row) => figure(row.requests) },
    { title: "input tokens", cell: (row) => figure(row.mean_input_tokens) },
    { title: "cacheable", cell: (row) => percent(row.cacheable_share) },
    { title: "cached", cell: (row) => percent(row.cached_share) },
    { title: "hits", cell: (row) => percent(row.hit_share) },
    ...(["p50", "p95"] as const).map((title) => ({
      title,
      group: "TTFT (ms)",
      cell: (row: Row) => percentileText(report, row.ttft_ms, title),
    })),
  ];
}

function limitsOf({ idle, target }: Target): string[] {
  const unjudged = idle.rows
    .filter((row) => isKnown(row.cached_share))
    .reduce((sum, row) => sum + row.requests - row.judged, 0);
  const sentences = [];
  if (unjudged > 0)
    sentences.push(
      `Hits leave out ${counted(unjudged, "request")} with too short a history to tell.`,
    );
  if (unjudged > 0 && idle.shared_tokens > 0)
    sentences.push(
      `Conversations or subagents share their first ${figure(idle.shared_tokens)} tokens.`,
    );
  if (idle.one_in > 1)
    sentences.push(`These are one in ${figure(idle.one_in)} of the requests, at random.`);
  return sentences.map((sentence) => (target ? `${target}: ${sentence}` : sentence));
}

function middleOf(row: IdleRow): number {
  return (row.from_s + row.to_s) / 2;
}

function linesOf(targets: Target[], name: string, valueOf: (row: IdleRow) => Maybe): Series[] {
  return targets.map(({ idle, target, look }) => ({
    label: labelOf(name, target),
    marker: "circle",
    ...look,
    points: idle.rows.map((row) => ({ x: middleOf(row), y: valueOf(row) })),
  }));
}

function IdleChart(props: { title: string; series: Series[]; y: Axis }): JSX.Element | null {
  if (!props.series.some((line) => hasPoints(line) && line.points.length > 1)) return null;
  const times = props.series.flatMap(({ points }) => points.map(({ x }) => x));
  return (
    <Card title={props.title} isHalf>
      <LineChart {...props} x={{ title: "idle time (s)", isLogarithmic: hasWideRange(times) }} />
    </Card>
  );
}

function IdleTable({ report, targets }: { report: Report; targets: Target[] }): JSX.Element {
  const rows = targets.flatMap(({ idle, target }) =>
    idle.rows.map((row) => ({ ...row, label: labelOf(row.name, target) })),
  );
  const notes = [
    "A hit found its own conversation in the cache, and not only a shared system prompt.",
    ...targets.flatMap(limitsOf),
  ];
  if (rows.some((row) => isThin(report, row.ttft_ms, "p95"))) notes.push(THIN_NOTE);
  return (
    <Card title="By idle time" note={notes.join(" ")}>
      <Table columns={columnsOf(report)} rows={rows} />
    </Card>
  );
}

/** Cache hits and TTFT, by how long a request's conversation had been idle. */
export function IdleTimeCards({ report }: { report: Report }): JSX.Element | null {
  const targets = totalsOf(report.summary).flatMap((place): Target[] => {
    const { idle } = groupsOf(report.summary, place.target);
    return idle && idle.rows.length > 1 ? [{ ...place, idle }] : [];
  });
  if (targets.length === 0) return null;
  const hits = linesOf(targets, "hits", ({ hit_share }) =>
    isKnown(hit_share) ? 100 * hit_share : null,
  );
  const ttfts = linesOf(targets, "p50", (row) => row.ttft_ms.p50).map((line) => ({
    ...line,
    dash: STATISTIC_DASHES.p50,
  }));
  return (
    <>
      <IdleTable report={report} targets={targets} />
      <IdleChart
        title="Cache hits by idle time"
        series={hits}
        y={{ title: "hits (%)", min: 0, max: 100 }}
      />
      <IdleChart title="TTFT by idle time" series={ttfts} y={{ title: "TTFT (ms)" }} />
    </>
  );
}

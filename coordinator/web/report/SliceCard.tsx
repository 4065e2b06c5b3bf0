import { Card } from "../components/Card";
import { Disclosure } from "../components/Disclosure";
import { figure } from "../text/numbers";
import { latencyColumns, PROMPT_COLUMNS, throughputColumns } from "./group_columns";
import { GroupTable } from "./GroupTable";
import { Report, stageLoad } from "./report";
import { groupsOf, labelOf, Row, slicesOf } from "./rows";
import { Dimension, TargetGroups } from "./summary";

type Slicing = Exclude<Dimension, "regions">;

/** Throughput is shown where a slice has a load of its own. */
const SLICINGS: Record<Slicing, { name: string; hasThroughput: boolean }> = {
  backends: { name: "backend", hasThroughput: true },
  stages: { name: "stage", hasThroughput: true },
  parts: { name: "part", hasThroughput: true },
  turns: { name: "turn", hasThroughput: false },
  turn_ranges: { name: "range of turns", hasThroughput: false },
  lengths: { name: "prompt length", hasThroughput: false },
  cache: { name: "cache", hasThroughput: false },
};

const MOST_UNFOLDED = 16;

interface Props {
  report: Report;
  dimension: Slicing;
}

function warningsOn(backend: string, groups: TargetGroups): string[] {
  const entryIn = <Entry,>(entries: Record<string, Entry> = {}): Entry | undefined =>
    new Map(Object.entries(entries)).get(backend);
  const outlier = entryIn(groups.slow_backends);
  return [
    ...(outlier?.ttft_ms || outlier?.tpot_ms || outlier?.e2e_ms ? ["slow"] : []),
    ...(outlier?.failed_share ? ["fails more"] : []),
    ...(entryIn(groups.overloaded_backends) ? ["overloaded"] : []),
    ...(entryIn(groups.stopped_backends) ? ["stopped"] : []),
  ];
}

/** A backend has what the findings say of it, and a stage its load. */
function rowsOf(report: Report, dimension: Slicing): Row[] {
  return slicesOf(report.summary, dimension).map(({ name, ...row }) => {
    if (dimension === "backends")
      return { ...row, warnings: warningsOn(name, groupsOf(report.summary, row.target)) };
    const stage = dimension === "stages" && report.stages[Number(name) - 1];
    if (!stage) return row;
    return { ...row, label: labelOf(`${name} (${stageLoad(stage, report)})`, row.target) };
  });
}

/** The figures by backend, stage, part, turn, prompt length or cache, if the run has several. */
export function SliceCard({ report, dimension }: Props): JSX.Element | null {
  const { name, hasThroughput } = SLICINGS[dimension];
  const rows = rowsOf(report, dimension);
  if (rows.length === 0) return null;
  const latency = latencyColumns(report).filter(({ title }) => title !== "p95 interval");
  const tables = hasThroughput
    ? [latency, throughputColumns(report)]
    : [[...latency, ...PROMPT_COLUMNS]];
  const content = tables.map((columns, index) => (
    <GroupTable key={index} name={name} rows={rows} columns={columns} />
  ));
  return (
    <Card title={`By ${name} (times in ms)`}>
      {rows.length > MOST_UNFOLDED ? (
        <Disclosure summary={`${figure(rows.length)} rows`}>{content}</Disclosure>
      ) : (
        content
      )}
    </Card>
  );
}

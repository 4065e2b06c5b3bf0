// The tables of how each run differs from the baseline.
import { ReactNode } from "react";

import { Card } from "../components/Card";
import { Disclosure } from "../components/Disclosure";
import { StatusMark } from "../components/StatusMark";
import { Column, Table } from "../components/Table";
import { figure, isKnown, Maybe, money, UNKNOWN } from "../text/numbers";
import {
  Comparison,
  Difference,
  FigureChange,
  Gate,
  isOfPrompts,
  RegionChange,
  sweptParameter,
  TargetProps,
  titleFor,
  titleOf,
} from "./comparison";

type Row = Difference & { figure?: string };

export function changeText(share: Maybe): string {
  return isKnown(share) ? `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}%` : UNKNOWN;
}

function valueText(row: Row, value: Maybe): string {
  return row.figure?.startsWith("cost") ? money(value, null) : figure(value);
}

function intervalText({ change_ci: bounds }: Difference): string {
  return bounds ? `${changeText(bounds[0])} to ${changeText(bounds[1])}` : UNKNOWN;
}

const DIFFERENCE_COLUMNS: Column<Row>[] = [
  { title: "Baseline", cell: (row) => valueText(row, row.before) },
  { title: "Other", cell: (row) => valueText(row, row.after) },
  { title: "Change", cell: ({ change }) => changeText(change) },
  { title: "95% interval", cell: intervalText },
];

function verdictMark({ verdict }: { verdict: string }): ReactNode {
  if (verdict === "better" || verdict === "faster")
    return <StatusMark status="ok" text={verdict} />;
  if (verdict === "worse" || verdict === "slower")
    return <StatusMark status="missed" text={verdict} />;
  return <StatusMark status="unjudged" text={verdict} />;
}

/** What tells a row from others of the same figure. */
function placeText(comparison: Comparison, row: Difference): string {
  const parts = [
    comparison.runs.length > 2 && titleOf(comparison, row.run),
    comparison.answers.length > 1 && row.target,
    row.region === "all" ? "all regions" : row.region,
    isKnown(row.step) && `${sweptParameter(comparison)} ${row.step}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function FigureTable(props: TargetProps & { run: number }): JSX.Element | null {
  const { comparison, target, run } = props;
  const rows = comparison.figures.filter(
    (row) => row.run === run && row.target === target && row.step === null,
  );
  if (rows.length === 0) return null;
  const columns: Column<FigureChange>[] = [
    { title: "Figure", cell: ({ title }) => title },
    ...DIFFERENCE_COLUMNS,
    { title: "Verdict", isText: true, cell: verdictMark },
  ];
  const where = isOfPrompts(comparison) ? "the longest shared prompt" : "their best steps";
  const steps = sweptParameter(comparison) ? `, at ${where}` : "";
  const title = `${titleOf(comparison, run)} against the baseline, ${titleOf(comparison, 0)}${steps}`;
  const times = comparison.sends_documents ? "Times" : "TTFT and end-to-end";
  const note = comparison.counts_from_due && `${times} count from when a request was due.`;
  return (
    <Card title={titleFor(props, title)} note={note}>
      <Table columns={columns} rows={rows} />
    </Card>
  );
}

export function FigureTables(props: TargetProps): JSX.Element {
  return (
    <>
      {props.comparison.runs.map((_, run) => (
        <FigureTable key={run} {...props} run={run} />
      ))}
    </>
  );
}

/** With one region, it would only repeat the figures of all requests. */
export function RegionTable({ comparison }: { comparison: Comparison }): JSX.Element | null {
  const { changes } = comparison;
  const regions = new Set(changes.map(({ region }) => region));
  if (regions.size < 2) return null;
  const columns: Column<RegionChange>[] = [
    { title: "Where", cell: (row) => placeText(comparison, row) },
    { title: "Time (ms)", isText: true, cell: (row) => `${row.metric} ${row.statistic}` },
    ...DIFFERENCE_COLUMNS,
    { title: "Verdict", isText: true, cell: verdictMark },
  ];
  return (
    <Card title="Latency in each region">
      <Disclosure summary={`${regions.size} regions`}>
        <Table columns={columns} rows={changes} />
      </Disclosure>
    </Card>
  );
}

function gateMark({ passed, reason }: Gate): ReactNode {
  return (
    <>
      <StatusMark status={passed ? "ok" : "missed"} text={passed ? "passed" : "failed"} />
      {reason && `: ${reason}`}
    </>
  );
}

export function GateTable({ comparison }: { comparison: Comparison }): JSX.Element | null {
  if (comparison.gates.length === 0) return null;
  const columns: Column<Gate>[] = [
    { title: "Rule", cell: ({ rule }) => rule },
    { title: "Where", isText: true, cell: (row) => placeText(comparison, row) },
    ...DIFFERENCE_COLUMNS,
    { title: "Result", isText: true, cell: gateMark },
  ];
  return (
    <Card title="Gates">
      <Table columns={columns} rows={comparison.gates} isBad={({ passed }) => !passed} />
    </Card>
  );
}

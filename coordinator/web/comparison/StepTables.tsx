// Each sweep's steps, with its best one marked.
import { ReactNode } from "react";

import { Card } from "../components/Card";
import { StatusMark } from "../components/StatusMark";
import { Column, Table } from "../components/Table";
import { figure, figureAgainst, isKnown, money, UNKNOWN } from "../text/numbers";
import { changeText } from "./ChangeTables";
import {
  Comparison,
  FigureKey,
  hasFailed,
  isBest,
  RunSeries,
  seriesOf,
  Step,
  TargetProps,
  titleFor,
  titleOf,
  unitCostOf,
} from "./comparison";
import { RunNumber } from "./RunNumber";

interface FigureColumn {
  key: FigureKey;
  title: string;
  group?: string;
}

const DOCUMENT_COLUMNS: FigureColumn[] = [
  { key: "inputs_per_s", title: "Inputs/s" },
  { key: "goodput_per_s", title: "Goodput" },
  { key: "e2e_p50_ms", title: "p50", group: "E2E (ms)" },
  { key: "e2e_p95_ms", title: "p95", group: "E2E (ms)" },
  { key: "errors_percent", title: "Failed %" },
];

const FIGURE_COLUMNS: FigureColumn[] = [
  { key: "output_tokens_per_s", title: "total", group: "Output tokens/s" },
  { key: "tokens_per_s_p50", title: "per user", group: "Output tokens/s" },
  { key: "goodput_per_s", title: "Goodput" },
  { key: "ttft_p50_ms", title: "p50", group: "TTFT (ms)" },
  { key: "ttft_p95_ms", title: "p95", group: "TTFT (ms)" },
  { key: "tpot_p50_ms", title: "p50", group: "TPOT (ms)" },
  { key: "tpot_p95_ms", title: "p95", group: "TPOT (ms)" },
  { key: "errors_percent", title: "Failed %" },
];

function outcomeMark(series: RunSeries, step: Step): ReactNode {
  const text = isBest(series, step) ? `${step.outcome}, best` : step.outcome;
  if (hasFailed(step)) return <StatusMark status="missed" text={text} />;
  const hasPassed = step.outcome === "met" || step.outcome === "ok";
  return <StatusMark status={hasPassed ? "ok" : "unjudged"} text={text} />;
}

function throughputChange(comparison: Comparison, series: RunSeries, step: Step): string {
  const row = comparison.figures.find(
    (each) =>
      each.figure === (comparison.sends_documents ? "inputs_per_s" : "output_tokens_per_s") &&
      each.run === series.run &&
      each.target === series.target &&
      each.step === step.value,
  );
  return row ? `${changeText(row.change)} ${row.verdict}` : UNKNOWN;
}

function stepColumns(comparison: Comparison, series: RunSeries): Column<Step>[] {
  const hasValues = (key: FigureKey): boolean => series.steps.some((step) => isKnown(step[key]));
  const figures = comparison.sends_documents ? DOCUMENT_COLUMNS : FIGURE_COLUMNS;
  const cost = unitCostOf(comparison);
  const columns: Column<Step>[] = [
    { title: comparison.runs[series.run]?.parameter ?? "", cell: ({ value }) => figure(value) },
    { title: "Verdict", isText: true, cell: (step) => outcomeMark(series, step) },
    { title: "Run", cell: ({ id }) => id !== null && <RunNumber id={id} /> },
    ...figures
      .filter(({ key }) => hasValues(key))
      .map(({ key, ...headings }) => ({
        ...headings,
        cell: (step: Step) => figureAgainst(step[key], series.slo_bounds[key]),
      })),
  ];
  if (hasValues(cost.key))
    columns.push({
      title: `${series.currency ?? "Cost"} per 1M ${cost.tokens}`,
      cell: (step) => money(step[cost.key], null),
    });
  if (series.run > 0)
    columns.push({
      title: `${comparison.sends_documents ? "Inputs" : "Tokens"}/s against baseline`,
      cell: (step) => throughputChange(comparison, series, step),
    });
  return columns;
}

export function StepTables(props: TargetProps): JSX.Element {
  const { comparison } = props;
  return (
    <>
      {seriesOf(props).map((series) => (
        <Card
          key={series.run}
          title={titleFor(props, `Steps of ${titleOf(comparison, series.run)}`)}
        >
          <Table columns={stepColumns(comparison, series)} rows={series.steps} isBad={hasFailed} />
        </Card>
      ))}
    </>
  );
}

// The columns of a table of groups.
import { ReactNode } from "react";

import { Column } from "../components/Table";
import { figure, figureAgainst, isKnown, Maybe, money, percent, UNKNOWN } from "../text/numbers";
import { Report, waitOf } from "./report";
import { Row } from "./rows";
import { failedCount, Group, MetricKey, Statistic, STATISTICS } from "./summary";

export interface GroupColumn extends Column<Row> {
  /** A column that says nothing about any row is left out. */
  saysSomething: (group: Group) => boolean;
  isThin?: (group: Group) => boolean;
}

type Heading = Pick<Column<Row>, "group" | "title">;

function column(
  heading: Heading,
  cell: (group: Group) => ReactNode,
  saysSomething: (group: Group) => boolean,
): GroupColumn {
  return { ...heading, cell: ({ group }) => (group ? cell(group) : UNKNOWN), saysSomething };
}

function numberColumn(
  heading: Heading,
  valueOf: (group: Group) => Maybe,
  format: (value: Maybe, group: Group) => ReactNode = figure,
): GroupColumn {
  const cell = (group: Group): ReactNode => format(valueOf(group), group);
  return column(heading, cell, (group) => isKnown(valueOf(group)));
}

/** Formats a figure so that it cannot seem to be on the wrong side of any of the run's SLOs. */
function carefulFigure({ summary }: Report): (value: Maybe) => string {
  const checks = [summary, ...(summary.sweep?.steps ?? [])].flatMap(({ slo }) => slo ?? []);
  const bounds = [...new Set(checks.map(({ bound }) => bound))];
  return (value) => figureAgainst(value, ...bounds);
}

function statisticColumn(
  report: Report,
  group: string,
  metric: MetricKey,
  statistic: Statistic,
): GroupColumn {
  const format = carefulFigure(report);
  const isThin = ({ [metric]: stats }: Group): boolean =>
    isKnown(stats[statistic]) && stats.count < (report.samples_needed[statistic] ?? 0);
  const text = (value: Maybe, each: Group): ReactNode => (
    <>
      {format(value)}
      {isThin(each) && <span className="footnote-mark">*</span>}
    </>
  );
  const valueOf = (each: Group): Maybe => each[metric][statistic];
  return { ...numberColumn({ group, title: statistic }, valueOf, text), isThin };
}

function troubleColumn(title: string, countOf: (group: Group) => number): GroupColumn {
  const cell = (group: Group): ReactNode => (
    <span className={countOf(group) > 0 ? "bad-figure" : undefined}>{figure(countOf(group))}</span>
  );
  return column({ group: "requests", title }, cell, (group) => countOf(group) > 0);
}

function intervalColumn(name: string, metric: MetricKey): GroupColumn {
  return column(
    { group: name, title: "p95 interval" },
    (group) => group[metric].p95_ci?.map(figure).join("–") ?? UNKNOWN,
    (group) => group[metric].p95_ci !== null,
  );
}

/** A share of the checked answers, so it stands beside their number. */
function answerColumns(report: Report): GroupColumn[] {
  const badPercent = ({ bad_answers: { share } }: Group): Maybe =>
    isKnown(share) ? 100 * share : null;
  return [
    numberColumn(
      { group: "answers", title: "checked" },
      (group) => group.bad_answers.checked || null,
    ),
    numberColumn({ group: "answers", title: "bad (%)" }, badPercent, carefulFigure(report)),
  ];
}

export function latencyColumns(report: Report): GroupColumn[] {
  const of = (group: string, metric: MetricKey, ...statistics: Statistic[]): GroupColumn[] =>
    statistics.map((statistic) => statisticColumn(report, group, metric, statistic));
  const wait = waitOf(report);
  const fromDue = waitOf(report, true);
  return [
    numberColumn({ group: "requests", title: "ok" }, ({ ok }) => ok),
    { ...troubleColumn("failed", failedCount), saysSomething: () => true },
    troubleColumn("unsent", ({ unsent }) => unsent),
    ...answerColumns(report),
    ...(report.is_open_loop ? of(fromDue.name, `${fromDue.key}_ms`, "p50", "p95") : []),
    ...of(wait.name, `${wait.key}_ms`, ...STATISTICS),
    intervalColumn(wait.name, `${wait.key}_ms`),
    ...of("TPOT", "tpot_ms", "p50"),
    ...of("ITL", "itl_ms", "p99", "max"),
    ...(report.sends_documents ? [] : of("E2E", "e2e_ms", "p95")),
  ];
}

function costColumn(title: string, amountOf: (group: Group) => Maybe): GroupColumn {
  return numberColumn({ group: "cost", title }, amountOf, (amount, { currency }) =>
    money(amount, currency),
  );
}

export const PROMPT_COLUMNS = [
  numberColumn({ group: "prompt", title: "tokens" }, (group) => group.input_tokens.mean),
  numberColumn({ group: "prompt", title: "cached" }, (group) => group.cached_share, percent),
];

export function throughputColumns(report: Report): GroupColumn[] {
  const rate = (group: string, title: string, valueOf: (each: Group) => Maybe): GroupColumn =>
    numberColumn({ group, title }, valueOf, carefulFigure(report));
  return [
    rate("requests/s", "ok", (group) => group.requests_per_s),
    rate("requests/s", "goodput", (group) => group.goodput_per_s),
    rate("inputs/s", "ok", (group) => group.inputs_per_s),
    rate("tokens/s", "input", (group) => group.input_tokens_per_s),
    rate("tokens/s", "output", (group) => group.output_tokens_per_s),
    { ...statisticColumn(report, "tokens/s", "tokens_per_s", "p50"), title: "per user p50" },
    ...PROMPT_COLUMNS,
    costColumn("per request", (group) => group.cost_per_request),
    costColumn("per 1M output", (group) => group.cost_per_million_output),
    costColumn(
      report.sends_documents ? "per 1M input" : "per 1M tokens",
      (group) => group.cost_per_million_tokens,
    ),
    costColumn("total", (group) => group.cost),
  ];
}

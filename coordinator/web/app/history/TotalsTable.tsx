import { Column, Table } from "../../components/Table";
import { failedPercent, FAILING_PERCENT } from "../../history/heat_scale";
import { HistoryRow } from "../../history/history";
import { cellGaps, measureTitle } from "../../history/history_text";
import { figure, isKnown, percent, signedPercent, UNKNOWN } from "../../text/numbers";
import { HOUR_S, WEEK_S } from "./choices";
import { Trend, TrendLine } from "./trend";

function valueText(row: HistoryRow | undefined): string {
  return `${row?.all.is_thin ? "~" : ""}${figure(row?.all.value)}`;
}

function failedText(row: HistoryRow | undefined): string {
  const failed = row?.all.error_percent;
  return isKnown(failed) ? percent(failed / 100) : UNKNOWN;
}

/** Too few requests on either side support none. */
function changeText({ current, earlier }: TrendLine): string {
  const [now, before] = [current?.all, earlier?.all];
  if (!isKnown(now?.value) || !before?.value || !now || now.is_thin || before.is_thin)
    return UNKNOWN;
  return signedPercent(Math.round(1000 * (now.value / before.value - 1)) / 10);
}

function troubleText({ current }: TrendLine): string {
  if (!current) return "nothing in this time";
  const { missed } = current.all.runs;
  const counts = [
    ...cellGaps(current.all),
    ...(missed > 0 ? [`${figure(missed)} missed an SLO`] : []),
  ];
  return counts.join(", ") || UNKNOWN;
}

function measureColumns({ history }: Trend, compares: boolean): Column<TrendLine>[] {
  const group = measureTitle(history);
  const columns: Column<TrendLine>[] = [
    { group, title: "this range", cell: ({ current }) => valueText(current) },
    { group, title: "a week earlier", cell: ({ earlier }) => valueText(earlier) },
    { group, title: "change", cell: changeText },
  ];
  if (history.metric === "errors") return [];
  return columns.slice(0, compares ? undefined : 1);
}

function failureColumns(compares: boolean): Column<TrendLine>[] {
  const group = "Failed or unsent";
  const columns: Column<TrendLine>[] = [
    { group, title: "this range", cell: ({ current }) => failedText(current) },
    { group, title: "a week earlier", cell: ({ earlier }) => failedText(earlier) },
  ];
  return columns.slice(0, compares ? undefined : 1);
}

/** A range of more than a week overlaps the earlier one, so their totals are not compared. */
export function TotalsTable({ trend }: { trend: Trend }): JSX.Element {
  const { from, to } = trend.periods;
  const compares = to - from <= WEEK_S + 2 * HOUR_S && trend.lines.some(({ earlier }) => earlier);
  const columns: Column<TrendLine>[] = [
    { title: "Line", cell: ({ label }) => label },
    ...measureColumns(trend, compares),
    ...failureColumns(compares),
    { title: "Requests", cell: ({ current }) => figure(current?.all.requests) },
    { title: "Runs with trouble", isText: true, cell: troubleText },
  ];
  return (
    <Table
      columns={columns}
      rows={trend.lines}
      keyOf={({ key }) => key}
      isBad={({ current }) =>
        current !== undefined && failedPercent(current.all) >= FAILING_PERCENT
      }
    />
  );
}

import { Column, Table } from "../../components/Table";
import { failedPercent, FAILING_PERCENT } from "../../history/heat_scale";
import { HistoryRow } from "../../history/history";
import { cellTroubles, measureTitle } from "../../history/history_text";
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

/** In whole percent, since the figures may be 1% off. Too few requests on either side give none. */
function changeText({ current, earlier }: TrendLine): string {
  const [now, before] = [current?.all, earlier?.all];
  if (!isKnown(now?.value) || !before?.value || !now || now.is_thin || before.is_thin)
    return UNKNOWN;
  return signedPercent(Math.round(100 * (now.value / before.value - 1)) || 0);
}

function troubleText({ current }: TrendLine): string {
  return current ? cellTroubles(current.all).join(", ") : "nothing in this time";
}

function measureColumns({ history }: Trend, compares: boolean): Column<TrendLine>[] {
  if (history.metric === "errors") return [];
  const value: Column<TrendLine> = {
    title: measureTitle(history),
    cell: ({ current }) => valueText(current),
  };
  if (!compares) return [value];
  return [
    value,
    { title: "A week earlier", cell: ({ earlier }) => valueText(earlier) },
    { title: "Change", cell: changeText },
  ];
}

function failureColumns(compares: boolean): Column<TrendLine>[] {
  const failed: Column<TrendLine> = { title: "Errors", cell: ({ current }) => failedText(current) };
  if (!compares) return [failed];
  return [failed, { title: "Errors a week earlier", cell: ({ earlier }) => failedText(earlier) }];
}

/** A range of more than a week overlaps the earlier one, so their totals are not compared. */
export function TotalsTable({ trend }: { trend: Trend }): JSX.Element {
  const { from, to } = trend.periods;
  const compares = to - from <= WEEK_S + 2 * HOUR_S && trend.lines.some(({ earlier }) => earlier);
  const columns: Column<TrendLine>[] = [
    { title: "Where", cell: ({ label }) => label },
    ...measureColumns(trend, compares),
    ...failureColumns(compares),
    { title: "Requests", cell: ({ current }) => figure(current?.all.requests) },
    { title: "Trouble", isText: true, cell: troubleText },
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

import { Card } from "../components/Card";
import { Column, Table } from "../components/Table";
import { counted, figure, isKnown } from "../text/numbers";
import {
  ConversationGroup,
  isThin,
  Measure,
  percentileText,
  regionsAndAll,
  THIN_NOTE,
} from "./conversations";
import { Report } from "./report";
import { labelOf, targetsOf } from "./rows";

interface Row extends ConversationGroup {
  label: string;
}

const SHORT_MARK = "†";

function percentileColumns(report: Report, group: string, measure: Measure): Column<Row>[] {
  return (["p50", "p95"] as const).map((title) => ({
    title,
    group,
    cell: (row) =>
      percentileText(report, row[measure], title) + (row.favors_short ? SHORT_MARK : ""),
  }));
}

function meanColumn(title: string, measure: Measure): Column<Row> {
  return { title, group: "Mean of each", cell: (row) => figure(row[measure].mean) };
}

function columnsOf(report: Report): Column<Row>[] {
  return [
    { title: "region", cell: (row) => row.label },
    { title: "began", cell: (row) => figure(row.began) },
    { title: "completed", cell: (row) => figure(row.completed) },
    { title: "failed", cell: (row) => figure(row.failed) },
    { title: "cut off", cell: (row) => figure(row.cut_off) },
    ...percentileColumns(report, "Total time (s)", "duration_s"),
    ...percentileColumns(report, "Waiting for the model (s)", "waiting_s"),
    meanColumn("requests", "requests"),
    meanColumn("tokens in", "tokens_in"),
    meanColumn("tokens out", "tokens_out"),
  ];
}

function sumOf(groups: ConversationGroup[], count: (group: ConversationGroup) => number): number {
  return groups.reduce((sum, group) => sum + count(group), 0);
}

function noteOn(report: Report, rows: Row[], totals: ConversationGroup[]): string {
  const sentences = ["Times and means are of the conversations that completed."];
  const fromMiddle = sumOf(totals, (group) => group.completed_from_middle);
  const fromWarmup = sumOf(totals, (group) => group.requests_from_warmup);
  if (fromMiddle > 0)
    sentences.push(`They leave out the ${figure(fromMiddle)} that started in the middle.`);
  if (fromWarmup > 0)
    sentences.push(
      `Those that began in the warm-up are not counted; they made ${counted(fromWarmup, "request")}.`,
    );
  if (rows.some((row) => row.favors_short && isKnown(row.duration_s.p50)))
    sentences.push(
      `${SHORT_MARK} Those are shorter or quicker than the rest, so these times are too low.`,
    );
  if (totals.some((group) => isKnown(group.failed) && group.failed > 0))
    sentences.push(
      "One failed request fails its conversation, and those that waited for it are neither sent nor counted.",
    );
  if (rows.some((row) => isThin(report, row.duration_s, "p95"))) sentences.push(THIN_NOTE);
  return sentences.join(" ");
}

/** How whole conversations ended and how long they took, if the run has any. */
export function ConversationsCard({ report }: { report: Report }): JSX.Element | null {
  const targets = targetsOf(report.summary);
  const rows = targets.flatMap(([target, { conversations }]) =>
    regionsAndAll(conversations).map(([name, group]) => ({
      ...group,
      label: labelOf(name, target),
    })),
  );
  if (rows.length === 0) return null;
  const totals = targets.flatMap(([, { conversations }]) => conversations?.all ?? []);
  return (
    <Card title="Conversations" note={noteOn(report, rows, totals)}>
      <Table columns={columnsOf(report)} rows={rows} />
    </Card>
  );
}

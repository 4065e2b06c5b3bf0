import { Card } from "../components/Card";
import { Disclosure } from "../components/Disclosure";
import { StatusMark } from "../components/StatusMark";
import { Column, Table } from "../components/Table";
import { counted, figure } from "../text/numbers";
import { Report } from "./report";
import { groupByRule, isMissed, sloNote, sloPlace, sloValue } from "./slo";
import { isStillGoing, SloResult, Summary } from "./summary";

interface SloRow {
  check: SloResult;
  place: string;
  isProvisional: boolean;
}

/** With more rows, those that were met are folded into one for each rule. */
const MOST_UNFOLDED = 4;

/** A rule is not met until the run has ended. */
function OutcomeMark({ check: { outcome }, isProvisional }: SloRow): JSX.Element {
  if (isProvisional && outcome === "ok") return <StatusMark status="unjudged" text="met so far" />;
  const text = isProvisional && outcome === "missed" ? "missed so far" : undefined;
  return <StatusMark status={outcome} text={text} />;
}

const COLUMNS: Column<SloRow>[] = [
  {
    title: "rule",
    cell: (row) => (
      <>
        <OutcomeMark {...row} /> {row.check.rule}
      </>
    ),
  },
  { title: "where", isText: true, cell: ({ place }) => place },
  {
    title: "value",
    isText: true,
    cell: ({ check }) => (
      <>
        <strong>{sloValue(check)}</strong>
        {check.prevented > 0 &&
          `; over the run it counts ${counted(check.prevented, "request")} that users could not make`}
      </>
    ),
  },
];

const USUAL_COLUMN: Column<SloRow> = {
  title: "against the usual",
  isText: true,
  cell: ({ check }) => check.usual?.text,
};

function rowOf(check: SloResult, summary: Summary): SloRow {
  return { check, place: sloPlace(check, summary), isProvisional: isStillGoing(summary.run) };
}

/** For each rule, the place that came closest to its bound. */
function foldByRule(met: SloResult[], summary: Summary): SloRow[] {
  const margin = ({ value, bound }: SloResult): number => Math.abs((value ?? 0) - (bound ?? 0));
  return groupByRule(met).map(([, checks]) => {
    const closest = checks.reduce((best, check) => (margin(check) < margin(best) ? check : best));
    const row = rowOf(closest, summary);
    if (checks.length === 1) return row;
    const all = `${figure(checks.length)} that met it`;
    const areEqual = checks.every(({ value }) => value === closest.value);
    return { ...row, place: areEqual ? `all ${all}` : `${row.place}, the closest of ${all}` };
  });
}

function SloTable({ rows }: { rows: SloRow[] }): JSX.Element {
  const hasUsual = rows.some(({ check }) => check.usual);
  const columns = hasUsual ? [...COLUMNS, USUAL_COLUMN] : COLUMNS;
  return <Table columns={columns} rows={rows} isBad={({ check }) => isMissed(check)} />;
}

/** Each rule's result in each place, with those that were not met first. */
export function SloCard({ report }: { report: Report }): JSX.Element | null {
  const { summary } = report;
  const checks = groupByRule(summary.slo ?? []).flatMap(([, own]) => own);
  if (checks.length === 0) return null;
  const met = checks.filter(({ outcome }) => outcome === "ok");
  const unmetRows = checks
    .filter(({ outcome }) => outcome !== "ok")
    .map((check) => rowOf(check, summary));
  const metRows = met.map((check) => rowOf(check, summary));
  const shownMet = checks.length > MOST_UNFOLDED ? foldByRule(met, summary) : metRows;
  return (
    <Card title="SLOs" note={sloNote(report.is_open_loop)}>
      <SloTable rows={[...unmetRows, ...shownMet]} />
      {shownMet.length < metRows.length && (
        <Disclosure summary={`All ${figure(metRows.length)} results that were met`}>
          <SloTable rows={metRows} />
        </Disclosure>
      )}
    </Card>
  );
}

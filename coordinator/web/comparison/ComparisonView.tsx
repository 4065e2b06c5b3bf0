// The cards of a comparison, for the offline page and the web app alike.
import { Card } from "../components/Card";
import { Column, Table } from "../components/Table";
import { TextList } from "../components/TextList";
import { UNKNOWN } from "../text/numbers";
import { utcTime } from "../text/times";
import { AnswerBanner } from "./AnswerBanner";
import { FigureTables, GateTable, RegionTable } from "./ChangeTables";
import { Comparison, Run, sweptParameter, TargetProps } from "./comparison";
import { ComparisonCharts } from "./ComparisonCharts";
import { RunNumber } from "./RunNumber";
import { StepTables } from "./StepTables";

function describeLabels({ labels }: Run): string {
  const pairs = Object.entries(labels ?? {}).map(([name, value]) => `${name}=${value}`);
  return pairs.join(" ") || UNKNOWN;
}

const RUN_COLUMNS: Column<Run>[] = [
  { title: "Called", cell: ({ title }) => title },
  { title: "Run", cell: ({ id }) => (id === null ? "file" : <RunNumber id={id} />) },
  { title: "Name", isText: true, cell: ({ name }) => name },
  { title: "Started (UTC)", isText: true, cell: (run) => utcTime(run.started_at) },
  { title: "Labels", isText: true, cell: describeLabels },
  { title: "SLO", isText: true, cell: ({ slo }) => slo.join(", ") || UNKNOWN },
];

/** A single run is one point on a chart, so its table says more and comes first. */
function TargetCards(props: TargetProps): JSX.Element {
  const isOfSweeps = sweptParameter(props.comparison) !== null;
  return (
    <>
      {!isOfSweeps && <FigureTables {...props} />}
      <ComparisonCharts {...props} />
      {isOfSweeps && <FigureTables {...props} />}
      {isOfSweeps && <StepTables {...props} />}
    </>
  );
}

export function ComparisonView({ comparison }: { comparison: Comparison }): JSX.Element {
  const { answers, runs } = comparison;
  return (
    <>
      {answers.map((answer) => (
        <AnswerBanner key={answer.target} comparison={comparison} answer={answer} />
      ))}
      <TextList title="Warnings" texts={comparison.warnings} />
      <GateTable comparison={comparison} />
      {answers.map(({ target }) => (
        <TargetCards key={target} comparison={comparison} target={target} />
      ))}
      <RegionTable comparison={comparison} />
      <Card title="What was compared" note="The first is the baseline.">
        <Table columns={RUN_COLUMNS} rows={runs} />
      </Card>
    </>
  );
}

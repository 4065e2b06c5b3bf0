import { Card } from "../components/Card";
import { Errors } from "./Errors";
import { FigureCards } from "./FigureCards";
import { Findings } from "./Findings";
import { useHost } from "./host";
import { Report } from "./report";
import { hasRequests } from "./rows";
import { StepOutcomesCard } from "./StepOutcomesCard";
import { stepRowsOf } from "./steps";
import { Step, Sweep } from "./summary";
import { SweepCharts } from "./SweepCharts";

/** For the file. The app has links to the steps. */
function StepReportsCard({ parameter, steps }: { parameter: string; steps: Step[] }): JSX.Element {
  const runs = steps.map(({ id, value }) => `${id} (${parameter} ${value})`);
  return (
    <Card title="More about a step">
      <code>ttfleet report RUN --format html</code> shows one over time, with its regions and its
      slowest and failed requests. The steps are runs {runs.join(", ")}.
    </Card>
  );
}

/** A sweep or a search for capacity. One that sent nothing has only findings. */
export function SweepView({ report, sweep }: { report: Report; sweep: Sweep }): JSX.Element {
  const { parameter, steps = [] } = sweep;
  const rows = stepRowsOf(sweep);
  const host = useHost();
  if (!rows.some(hasRequests)) return <Findings results={report.summary} />;
  return (
    <>
      <StepOutcomesCard report={report} parameter={parameter} rows={rows} />
      <Findings results={report.summary} />
      <SweepCharts report={report} parameter={parameter} steps={steps} rows={rows} />
      <FigureCards report={report} name={parameter} rows={rows} />
      <Errors rows={rows.map((row) => ({ ...row, label: `${parameter} ${row.label}` }))} />
      {!host && <StepReportsCard parameter={parameter} steps={steps} />}
    </>
  );
}

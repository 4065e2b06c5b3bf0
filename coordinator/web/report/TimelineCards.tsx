import { Card } from "../components/Card";
import { useHost } from "./host";
import { incidentsOf } from "./incidents";
import { IncidentStrips } from "./IncidentStrips";
import { LoadOverTime } from "./LoadOverTime";
import { Report } from "./report";
import { regionsOf, totalsOf } from "./rows";
import { ServerMetricsCard } from "./ServerMetricsCard";
import { isStillGoing } from "./summary";
import { shownTime, timeFrame } from "./time_frame";
import { TtftOverTime } from "./TtftOverTime";

const LIVE_NOTE = "A request counts once it has ended, so the last seconds will still fill in.";

/** The run over time, as its users saw it. */
export function TimelineCard({ report }: { report: Report }): JSX.Element | null {
  const host = useHost();
  const shown = shownTime(report);
  if (!shown) return null;
  const incidents = incidentsOf(regionsOf(report.summary));
  const frame = timeFrame(report, shown, host?.cutWindow);
  // In the app a strip may come at any time, and must not push the main chart down.
  const strips = <IncidentStrips incidents={incidents} shown={shown} />;
  const hint = host && <span className="drag-hint">Drag over a chart to cut a window</span>;
  return (
    <Card title="Over time" actions={hint} note={isStillGoing(report.summary.run) && LIVE_NOTE}>
      {!host && strips}
      <TtftOverTime report={report} frame={frame} incidents={incidents} />
      {host && strips}
      <LoadOverTime totals={totalsOf(report.summary)} frame={frame} />
    </Card>
  );
}

/** The same time, as its server saw it. */
export function ServerTimelineCard({ report }: { report: Report }): JSX.Element | null {
  const host = useHost();
  const shown = shownTime(report);
  if (!shown) return null;
  const frame = timeFrame(report, shown, host?.cutWindow);
  return <ServerMetricsCard results={report.summary} frame={frame} />;
}

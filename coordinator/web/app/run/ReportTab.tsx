// The views of the offline report. A run's charts over time come first, above all that comes and
// goes while it is live.
import { memo, useState } from "react";

import { Card } from "../../components/Card";
import { TextList } from "../../components/TextList";
import { MethodCard } from "../../report/MethodCard";
import { Report } from "../../report/report";
import { hasRequests, totalsOf } from "../../report/rows";
import { RunView } from "../../report/RunView";
import { isStillGoing, Sweep } from "../../report/summary";
import { SweepView } from "../../report/SweepView";
import { TimelineCard } from "../../report/TimelineCards";
import { Run } from "../api/runs";
import { Resource } from "../api/use_resource";
import { EmptyState } from "../controls/EmptyState";
import { Loaded } from "../controls/Loaded";
import { addresses } from "../navigation/addresses";
import { HeldHeight } from "./HeldHeight";

interface Props {
  run: Run;
  view: Resource<Report>;
  /** It was live when the screen opened. */
  isWatched: boolean;
}

/** Fewer, as in a probe, make charts that say too little to come first. */
const LEAST_CHARTED_REQUESTS = 20;

function StepLinks({ sweep: { parameter, steps = [] } }: { sweep: Sweep }): JSX.Element | null {
  if (steps.length === 0) return null;
  return (
    <Card title="Open a step">
      <div className="actions">
        {steps.map((step) => (
          <a key={step.id} className="button small" href={addresses.run(step.id)}>
            {parameter} {step.value}
            {isStillGoing(step) && " (running)"}
          </a>
        ))}
      </div>
    </Card>
  );
}

/** Memoized, as are the cards after it, since the run's progress comes far more often. */
const Lead = memo(function LeadOf({ report }: { report: Report }): JSX.Element | null {
  const { summary } = report;
  if (summary.sweep) return <StepLinks sweep={summary.sweep} />;
  if (totalsOf(summary).some(hasRequests)) return <TimelineCard report={report} />;
  if (!isStillGoing(summary.run)) return null;
  return (
    <section>
      <EmptyState title="No request has ended yet">The charts begin with the first.</EmptyState>
    </section>
  );
});

const Rest = memo(function RestOf(props: { report: Report; hasLead: boolean }): JSX.Element {
  const { report, hasLead } = props;
  const { sweep } = report.summary;
  return (
    <>
      {sweep && <SweepView report={report} sweep={sweep} />}
      {!sweep && <RunView report={report} omitsTimeline={hasLead} />}
      <MethodCard report={report} />
    </>
  );
});

export function ReportTab({ run, view, isWatched }: Props): JSX.Element {
  const [hasLead] = useState(
    isWatched || run.sweep !== null || run.requests >= LEAST_CHARTED_REQUESTS,
  );
  return (
    <HeldHeight className="run-report" isHeld={!view.data && !view.error}>
      <Loaded resource={view} subject="the report" height={360} isCards>
        {(report) => (
          <>
            {hasLead && <Lead report={report} />}
            <Rest report={report} hasLead={hasLead} />
          </>
        )}
      </Loaded>
      <TextList title="Notes" texts={run.progress?.notes ?? []} />
    </HeldHeight>
  );
}

// What all of a run's charts over time share, so that they line up and show the same events.
import { Axis, Band, Divider } from "../components/chart/series";
import { SelectRange } from "../components/chart/use_drag";
import { incidentsOf, periodsOf, Span } from "./incidents";
import { Report, stageLoad } from "./report";
import { regionsOf, totalsOf } from "./rows";

export interface TimeFrame {
  x: Axis;
  bands: Band[];
  dividers: Divider[];
  onSelect?: SelectRange;
}

/** Nothing if no target has a timeline. */
export function shownTime(report: Report): Span | undefined {
  const periods = totalsOf(report.summary).flatMap(({ group }) => periodsOf(group?.timeline ?? []));
  if (periods.length === 0) return undefined;
  return {
    from: Math.max(0, Math.min(...periods.map(({ from }) => from))),
    to: Math.max(...periods.map(({ to }) => to)),
  };
}

/** A region that was down throughout would tint everything, so it gets no band. */
export function timeFrame(report: Report, shown: Span, onSelect?: SelectRange): TimeFrame {
  const living = regionsOf(report.summary).filter(({ troubles }) => !troubles.includes("down"));
  const incidents = incidentsOf(living);
  const outages = incidents.filter(({ kind }) => kind === "outage").flatMap(({ spans }) => spans);
  return {
    x: { title: "seconds since the start", min: shown.from, max: shown.to },
    bands: outages.map((span) => ({ ...span, label: "outage", extent: "full" })),
    dividers: report.stages.map((stage, index) => ({
      x: stage.from_s,
      label: `stage ${index + 1}: ${stageLoad(stage, report)}`,
    })),
    onSelect,
  };
}

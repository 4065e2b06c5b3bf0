import { ReactNode } from "react";

import { Card } from "../components/Card";
import { Status, StatusMark } from "../components/StatusMark";
import { Column, Table } from "../components/Table";
import { Report } from "./report";
import { hasFailed, regionsOf } from "./rows";
import { groupByRule, isMissed, sloNote, sloValue } from "./slo";
import { StepRow } from "./steps";
import { isStillGoing } from "./summary";

/** With no rules there is nothing to have met. */
function statusOf({ outcome, checks, step }: StepRow): Status {
  if (isStillGoing(step)) return "running";
  return outcome === "ok" && checks.length === 0 ? "unjudged" : outcome;
}

/** Each rule that was missed, with its regions and their values. */
function missedRules({ checks }: StepRow): ReactNode[] {
  return groupByRule(checks.filter(isMissed)).map(([rule, own]) => (
    <div key={rule}>
      <strong>{rule}</strong> in{" "}
      {own.map((check) => `${check.region} (${sloValue(check)})`).join(", ")}
    </div>
  ));
}

function absentRegions({ step, target }: StepRow): ReactNode[] {
  const regions = regionsOf(step).filter((place) => place.target === target);
  return (["down", "no_data"] as const).flatMap((status) => {
    const names = regions.flatMap(({ region, troubles }) =>
      troubles.includes(status) ? region : [],
    );
    if (names.length === 0) return [];
    return (
      <div key={status}>
        <strong>{status === "down" ? "down" : "no data"}</strong> in {names.join(", ")}
      </div>
    );
  });
}

function columnsOf(parameter: string): Column<StepRow>[] {
  const outcome = (row: StepRow): ReactNode => (
    <>
      {row.label} <StatusMark status={statusOf(row)} />
    </>
  );
  const misses = (row: StepRow): ReactNode => [...absentRegions(row), ...missedRules(row)];
  return [
    { title: parameter, cell: outcome },
    { title: "not met", isText: true, cell: misses },
  ];
}

interface Props {
  report: Report;
  parameter: string;
  rows: StepRow[];
}

/** Whether each target met the SLOs at each step, and if not, which rule and region missed. */
export function StepOutcomesCard({ report, parameter, rows }: Props): JSX.Element | null {
  if (rows.every(({ checks, troubles }) => checks.length + troubles.length === 0)) return null;
  const rules = new Set(rows.flatMap(({ checks }) => checks.map(({ rule }) => rule)));
  const note =
    rules.size > 0 && `The rules: ${[...rules].join("; ")}. ${sloNote(report.is_open_loop)}`;
  return (
    <Card title={rules.size > 0 ? "SLOs at each step" : "Steps"} note={note}>
      <Table columns={columnsOf(parameter)} rows={rows} isBad={hasFailed} />
    </Card>
  );
}

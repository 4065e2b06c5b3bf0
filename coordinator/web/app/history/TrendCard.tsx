import { useMemo } from "react";

import { Card } from "../../components/Card";
import { History } from "../../history/history";
import { useServerTime } from "../api/status";
import { Resource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { changeQuery } from "../navigation/location";
import { HOUR_S } from "./choices";
import { KeptHeight } from "./KeptHeight";
import { AddNoteButton, NoteList } from "./Notes";
import { TotalsTable } from "./TotalsTable";
import { trendOf } from "./trend";
import { FailuresChart, MeasureCharts } from "./TrendCharts";
import { hasNoRuns } from "./use_history";

interface Props {
  trend: Resource<History>;
  /** The same times, seven days before. */
  earlier: Resource<History>;
  compares: boolean;
}

function remarksOn(earlier: Resource<History>, current: History): string[] {
  if (hasNoRuns(earlier)) return ["Nothing ran a week earlier."];
  if (earlier.error) return [`Cannot show a week earlier: ${earlier.error.message}.`];
  return (earlier.data?.warnings ?? [])
    .filter((warning) => !current.warnings.includes(warning))
    .map((warning) => `A week earlier: ${warning}`);
}

function Trend({
  history,
  earlier,
}: {
  history: History;
  earlier: Resource<History>;
}): JSX.Element {
  const nextHour = Math.ceil(useServerTime() / HOUR_S) * HOUR_S;
  const trend = useMemo(
    () => trendOf(history, earlier.data, nextHour),
    [history, earlier.data, nextHour],
  );
  return (
    <>
      <MeasureCharts trend={trend} />
      <NoteList notes={history.notes} />
      <FailuresChart trend={trend} />
      <div className="history-totals">
        <h3>The whole range</h3>
        <TotalsTable trend={trend} />
      </div>
      <ul className="note">
        {[...history.warnings, ...remarksOn(earlier, history)].map((text) => (
          <li key={text}>{text}</li>
        ))}
      </ul>
    </>
  );
}

export function TrendCard({ trend, earlier, compares }: Props): JSX.Element {
  const actions = (
    <>
      <label className="history-compare">
        <input
          type="checkbox"
          checked={compares}
          onChange={() => changeQuery({ compare: compares ? "off" : "" })}
        />
        A week earlier
      </label>
      <AddNoteButton />
    </>
  );
  return (
    <Card title="Trend" actions={actions}>
      <KeptHeight resource={trend}>
        <Loaded resource={trend} subject="the trend" height={500}>
          {(history) => <Trend history={history} earlier={earlier} />}
        </Loaded>
      </KeptHeight>
    </Card>
  );
}

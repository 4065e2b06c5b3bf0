import { useMemo } from "react";

import { Card } from "../../components/Card";
import { History } from "../../history/history";
import { Resource } from "../api/use_resource";
import { Loaded } from "../controls/Loaded";
import { changeQuery } from "../navigation/location";
import { KeptHeight } from "./KeptHeight";
import { AddNoteButton, NoteList } from "./Notes";
import { TotalsTable } from "./TotalsTable";
import { trendOf } from "./trend";
import { TrendCharts } from "./TrendCharts";
import { hasNoRuns } from "./use_history";

interface Props {
  trend: Resource<History>;
  /** The same times, seven days before. */
  earlier: Resource<History>;
  compares: boolean;
}

function remarkOn(earlier: Resource<History>): string | undefined {
  if (hasNoRuns(earlier)) return "Nothing ran a week earlier.";
  return earlier.error && `Cannot show a week earlier: ${earlier.error.message}.`;
}

function Trend({
  history,
  earlier,
}: {
  history: History;
  earlier: Resource<History>;
}): JSX.Element {
  const trend = useMemo(() => trendOf(history, earlier.data), [history, earlier.data]);
  const isApproximate = history.is_approximate || earlier.data?.is_approximate;
  return (
    <>
      <TrendCharts trend={trend} />
      <NoteList notes={history.notes} />
      <h3>The whole range</h3>
      <TotalsTable trend={trend} />
      <p className="note">
        {isApproximate && "Percentiles are within 1%. "}
        {remarkOn(earlier)}
      </p>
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

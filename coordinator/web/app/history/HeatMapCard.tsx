import { memo } from "react";

import { Card } from "../../components/Card";
import { HeatMap } from "../../history/HeatMap";
import { History } from "../../history/history";
import { measureTitle } from "../../history/history_text";
import { Resource } from "../api/use_resource";
import { EmptyState } from "../controls/EmptyState";
import { Loaded } from "../controls/Loaded";
import { Select } from "../controls/Select";
import { changeQuery } from "../navigation/location";
import { cellAddress } from "./cell_address";
import { Choices } from "./choices";
import { KeptHeight } from "./KeptHeight";
import { hasNoRuns } from "./use_history";

const AXES = [
  ["hour", "Hour of the day"],
  ["weekday", "Weekday"],
  ["day", "Day"],
  ["week", "Week"],
] as const;

/** TypeScript's library lacks this function. */
const { supportedValuesOf } = Intl as unknown as { supportedValuesOf: (key: string) => string[] };

const ZONES = [
  ["UTC", "UTC"] as const,
  ["local", "Each region's own"] as const,
  ...[
    ...new Set([
      Intl.DateTimeFormat().resolvedOptions().timeZone,
      ...supportedValuesOf("timeZone"),
    ]),
  ]
    .filter((zone) => zone !== "UTC")
    .map((zone) => [zone, zone] as const),
];

function HeatMapChoices({ choices: { by, timezone } }: { choices: Choices }): JSX.Element {
  return (
    <div className="history-heat-choices">
      <Select
        label="By"
        options={AXES}
        value={by || "hour"}
        onChange={(chosen) => changeQuery({ by: chosen })}
      />
      <Select
        label="Time zone"
        options={ZONES}
        value={timezone || "UTC"}
        onChange={(chosen) => changeQuery({ timezone: chosen })}
      />
    </div>
  );
}

const LinkedHeatMap = memo(
  ({ history, trend }: { history: History; trend?: History }): JSX.Element => {
    return (
      <>
        <p className="note">{measureTitle(history)}. A cell leads to its runs.</p>
        <HeatMap
          history={history}
          addressOf={(placed) => cellAddress(history, placed)}
          beside={trend}
        />
      </>
    );
  },
);

interface Props {
  choices: Choices;
  history: Resource<History>;
  trend?: History;
}

export function HeatMapCard({ choices, history, trend }: Props): JSX.Element {
  return (
    <Card title="Heat map" actions={<HeatMapChoices choices={choices} />}>
      <KeptHeight resource={history}>
        {hasNoRuns(history) ? (
          <EmptyState title="No runs on these dates in this time zone" />
        ) : (
          <Loaded resource={history} subject="the heat map" height={300}>
            {(data) => <LinkedHeatMap history={data} trend={trend} />}
          </Loaded>
        )}
      </KeptHeight>
    </Card>
  );
}

import { Card } from "../components/Card";
import { isKnown } from "../text/numbers";
import { latencyColumns, throughputColumns } from "./group_columns";
import { GroupTable } from "./GroupTable";
import { Report, waitOf } from "./report";
import { Row } from "./rows";

interface Props {
  report: Report;
  /** What a row is, such as "region". */
  name: string;
  rows: Row[];
}

const TERMS =
  "Of successful requests. TTFT is the wait for the first token, TPOT the mean time for each " +
  "further one, ITL the gap between two, and E2E the whole request.";
const WHOLE_TERMS = "Of successful requests. E2E is the time to the answer's last byte.";

function noteOn(report: Report): string {
  const fromDue = ` ${waitOf(report, true).name} adds the wait before the request could be sent.`;
  return (report.sends_documents ? WHOLE_TERMS : TERMS) + (report.is_open_loop ? fromDue : "");
}

/** The main figures: latency, and then throughput and cost. */
export function FigureCards({ report, name, rows }: Props): JSX.Element {
  const hasCost = rows.some(({ group }) => isKnown(group?.cost));
  return (
    <>
      <Card title="Latency (ms)" note={noteOn(report)}>
        <GroupTable name={name} rows={rows} columns={latencyColumns(report)} />
      </Card>
      {rows.some(({ group }) => group && group.ok > 0) && (
        <Card title={hasCost ? "Throughput and cost" : "Throughput"}>
          <GroupTable name={name} rows={rows} columns={throughputColumns(report)} />
        </Card>
      )}
    </>
  );
}

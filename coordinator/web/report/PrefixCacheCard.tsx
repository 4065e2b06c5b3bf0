import { Card } from "../components/Card";
import { Column, Table } from "../components/Table";
import { figure, isKnown, percent } from "../text/numbers";
import { CacheUse, regionsAndAll } from "./conversations";
import { Report } from "./report";
import { labelOf, targetsOf } from "./rows";

const COLUMNS: Column<CacheUse & { label: string }>[] = [
  { title: "region", cell: (row) => row.label },
  { title: "requests", cell: (row) => figure(row.requests) },
  { title: "input tokens", cell: (row) => figure(row.input_tokens) },
  { title: "cacheable", cell: (row) => percent(row.cacheable_share) },
  { title: "cached", cell: (row) => percent(row.cached_share) },
];

const NOTE =
  "Cacheable tokens had been sent before. Cached ones are those that the server says it had";

/** The hits that the traffic allowed, beside those that the server gave. */
export function PrefixCacheCard({ report }: { report: Report }): JSX.Element | null {
  const rows = targetsOf(report.summary).flatMap(([target, { prefix_cache }]) =>
    regionsAndAll(prefix_cache).map(([name, use]) => ({ ...use, label: labelOf(name, target) })),
  );
  if (!rows.some((row) => row.cacheable_share)) return null;
  const isReported = rows.every((row) => isKnown(row.cached_share));
  return (
    <Card
      title="Prefix cache"
      note={`${NOTE}${isReported ? "." : ", or a dash if it does not say."}`}
    >
      <Table columns={COLUMNS} rows={rows} />
    </Card>
  );
}

import { ReactNode } from "react";

import { capitalized } from "../text/words";
import "./Table.css";

export interface Column<Row> {
  title: string;
  /** A heading over neighbouring columns that have the same one, such as "TTFT (ms)". */
  group?: string;
  /** It holds words, which go to the left and wrap. The first column always does. */
  isText?: boolean;
  /** Takes the place of `title` above the column, as a button that sorts does. */
  heading?: ReactNode;
  /** The rows are in this order of the column. */
  order?: "ascending" | "descending";
  /** A CSS width. Give each column one in a table that refreshes, so that none moves. */
  width?: string;
  cell: (row: Row) => ReactNode;
}

interface Props<Row> {
  /** The first names the row. Up to 15 fit on paper. */
  columns: Column<Row>[];
  rows: Row[];
  /** Such a row is tinted. Say why in one of its cells too. */
  isBad?: (row: Row) => boolean;
  /** Give it if rows come and go, so that the focus stays with its row. */
  keyOf?: (row: Row) => string | number;
}

function classOf<Row>(column: Column<Row>): string | undefined {
  return column.isText ? "text" : undefined;
}

/** A heading that begins with a word gets a capital; "p50" and "req/s" stay as they are. */
function headingOf(text: string): string {
  return /^[a-z]+( |$)/.test(text) ? capitalized(text) : text;
}

function GroupHeadings<Row>({ columns }: { columns: Column<Row>[] }): JSX.Element {
  const spans: { group?: string; count: number }[] = [];
  for (const { group } of columns) {
    const last = spans.at(-1);
    if (last && last.group === group) last.count++;
    else spans.push({ group, count: 1 });
  }
  return (
    <tr className="groups">
      {spans.map(({ group, count }, index) => (
        <th key={index} colSpan={count} scope="colgroup">
          {group && <span>{headingOf(group)}</span>}
        </th>
      ))}
    </tr>
  );
}

function Headings<Row>({ columns }: { columns: Column<Row>[] }): JSX.Element {
  return (
    <tr>
      {columns.map((column, index) => (
        <th
          key={index}
          scope="col"
          className={index === 0 ? "text" : classOf(column)}
          aria-sort={column.order}
          style={{ width: column.width }}
        >
          {column.heading ?? (column.group ? column.title : headingOf(column.title))}
        </th>
      ))}
    </tr>
  );
}

function Cells<Row>({ columns, row }: { columns: Column<Row>[]; row: Row }): JSX.Element {
  const [name, ...others] = columns;
  return (
    <>
      <th scope="row">{name?.cell(row)}</th>
      {others.map((column, index) => (
        <td
          key={index}
          className={classOf(column)}
          data-title={[column.group, column.title].filter(Boolean).join(" ")}
        >
          {column.cell(row)}
        </td>
      ))}
    </>
  );
}

/** Never hides a column: on a phone, each row becomes its name above a grid of its figures. */
export function Table<Row>({ columns, rows, isBad, keyOf }: Props<Row>): JSX.Element {
  return (
    <div className="scroll">
      <table className="figures">
        <thead>
          {columns.some(({ group }) => group) && <GroupHeadings columns={columns} />}
          <Headings columns={columns} />
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={keyOf?.(row) ?? index} className={isBad?.(row) ? "bad" : undefined}>
              <Cells columns={columns} row={row} />
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

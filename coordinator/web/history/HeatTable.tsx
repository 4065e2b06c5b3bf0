import { HeatScale } from "./heat_scale";
import { HeatCell } from "./HeatCell";
import { CellAddress, History, HistoryRow, placedCells } from "./history";

/** `index` is into the history's columns; that of all of them has none. */
export interface HeatColumn {
  name: string;
  index?: number;
}

interface Props {
  history: History;
  rows: HistoryRow[];
  columns: HeatColumn[];
  scale: HeatScale;
  addressOf?: CellAddress;
}

function headingOf({ name, index }: HeatColumn, history: History): string {
  if (index === undefined) return name;
  return history.by === "hour" ? name.slice(0, 2) : name.replace(/^\d{4}-/, "");
}

function Row(props: Props & { row: HistoryRow }): JSX.Element {
  const { row, history, columns, scale, addressOf } = props;
  const cells = placedCells(row, history);
  return (
    <tr>
      <th scope="row">
        {row.region}
        {history.timezone === "local" && <small>{row.timezone}</small>}
      </th>
      {columns.map((column) => {
        const placed = cells.at(column.index ?? -1);
        if (!placed) return null;
        const address = addressOf?.(placed);
        const heading = headingOf(column, history);
        return <HeatCell key={column.name} {...{ placed, heading, history, scale, address }} />;
      })}
    </tr>
  );
}

/** Some columns of one target's regions. */
export function HeatTable(props: Props): JSX.Element {
  return (
    <table className="heat">
      <thead>
        <tr>
          <th scope="col">Region</th>
          {props.columns.map((column) => (
            <th scope="col" key={column.name}>
              {headingOf(column, props.history)}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {props.rows.map((row, index) => (
          <Row key={index} row={row} {...props} />
        ))}
      </tbody>
    </table>
  );
}

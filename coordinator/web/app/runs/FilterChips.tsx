// The filters that no field shows, such as labels and those that came with a link.
import { addresses } from "../navigation/addresses";
import { Chip } from "./Chip";
import { filtersOf, isDate, PERIODS, removeFilter } from "./filters";

const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

function isInField(query: URLSearchParams, name: string, value: string): boolean {
  if (name === "from" && PERIODS.has(value) && !query.get("to")) return true;
  if (name === "from" || name === "to") return isDate(value);
  return ["search", "name", "status"].includes(name);
}

function textOf(query: URLSearchParams, name: string, value: string): string {
  const zone = query.get("timezone") ? "" : " UTC";
  const weekday = WEEKDAYS.find((day) => day.slice(0, 3).toLowerCase() === value.toLowerCase());
  if (name === "weekday" && weekday) return `${weekday}s${zone}`;
  if (name === "hour" && /^\d\d?$/.test(value)) {
    const hour = value.padStart(2, "0");
    return `${hour}:00–${hour}:59${zone}`;
  }
  const instant = /^(\d{4}-\d\d-\d\d)T([\d:.]+)Z$/.exec(value);
  if (instant && (name === "from" || name === "to"))
    return `${name} ${instant[1]} ${instant[2]} UTC`;
  return `${name === "timezone" ? "time zone" : name}: ${value}`;
}

export function FilterChips({ query }: { query: URLSearchParams }): JSX.Element {
  const filters = filtersOf(query);
  const chips = filters.filter(([name, value]) => !isInField(query, name, value));
  return (
    <>
      {chips.map(([name, value]) => (
        <Chip
          key={`${name}=${value}`}
          text={textOf(query, name, value)}
          onRemove={() => removeFilter(query, name, value)}
        />
      ))}
      {filters.length > 0 ? (
        <a href={addresses.runs()}>Clear filters</a>
      ) : (
        <span className="faint">All runs, newest first</span>
      )}
    </>
  );
}

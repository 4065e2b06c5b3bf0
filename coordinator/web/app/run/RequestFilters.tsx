import { Report } from "../../report/report";
import { Run } from "../api/runs";
import { Field } from "../controls/Field";
import { Select } from "../controls/Select";
import { useTypedText } from "../controls/use_typed_text";
import { ordersOf } from "./request_columns";
import { changeList, RequestQuery, useRequestQuery } from "./request_query";

type Options = [value: string, text: string][];

const OUTCOMES: Options = [
  ["", "any"],
  ["ok", "ok"],
  ["failed", "failed"],
  ["bad", "bad answer"],
  ["cancelled", "cancelled"],
];

/** Each search reads all of the run's records, so it waits until the typing stops. */
const TYPING = { pauseMs: 400, trims: true };

function SearchField({ search }: { search: string }): JSX.Element {
  const [typed, setTyped] = useTypedText(
    search,
    (text) => changeList({ search: text }, true),
    TYPING,
  );
  return (
    <Field label="Search">
      <input
        type="search"
        placeholder="id, error, agent or backend"
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
      />
    </Field>
  );
}

function namesOf(report: Report | undefined, key: "region" | "target"): Options {
  const names = new Set(report?.summary.verdict.cells?.map((cell) => cell[key]));
  return [["", "any"], ...[...names].map((name): [string, string] => [name, name])];
}

/** A phone shows no headings to press, so the order is among them. */
export function RequestFilters({ run, report }: { run: Run; report?: Report }): JSX.Element {
  const query = useRequestQuery();
  const select = (label: string, name: keyof RequestQuery, options: Options): JSX.Element => (
    <Select
      {...{ label, options }}
      value={query[name]}
      onChange={(value) => changeList({ [name]: value })}
    />
  );
  const hasTargets = run.targets.length > 1 || query.target !== "";
  return (
    <div className="toolbar">
      <SearchField search={query.search} />
      {select("Outcome", "outcome", OUTCOMES)}
      {select("Region", "region", namesOf(report, "region"))}
      {hasTargets && select("Target", "target", namesOf(report, "target"))}
      {select("Sort by", "sort", ordersOf(run))}
    </div>
  );
}

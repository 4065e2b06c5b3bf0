import { useEffect, useState } from "react";

import { Report } from "../../report/report";
import { Run } from "../api/runs";
import { Field } from "../controls/Field";
import { Select } from "../controls/Select";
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
const TYPING_PAUSE_MS = 400;

function SearchField({ search }: { search: string }): JSX.Element {
  const [typed, setTyped] = useState(search);
  useEffect(() => setTyped((text) => (text.trim() === search ? text : search)), [search]);
  useEffect(() => {
    if (typed.trim() === search) return undefined;
    const timer = setTimeout(() => changeList({ search: typed.trim() }, true), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, search]);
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

// The fields that choose the time of the listed runs: a recent period, or two dates.
import { useState } from "react";

import { Field } from "../controls/Field";
import { Select } from "../controls/Select";
import { useTypedText } from "../controls/use_typed_text";
import { changeFilters, isDate, PERIODS } from "./filters";

interface Props {
  query: URLSearchParams;
}

const DATES = "dates";
const OPTIONS = [["", "Any time"], ...PERIODS, [DATES, "Between dates"]] as const;

interface DateProps extends Props {
  name: string;
  label: string;
  onChange: (date: string) => void;
}

/** A year that is half typed makes a date too, which is not taken. */
function DateField({ query, name, label, onChange }: DateProps): JSX.Element {
  const value = query.get(name) ?? "";
  const [text, setText] = useTypedText(isDate(value) ? value : "", (date) => {
    if (date === "" || isDate(date)) onChange(date);
  });
  return (
    <Field label={query.get("timezone") ? label : `${label} (UTC)`}>
      <input
        type="date"
        name={name}
        max="2999-12-31"
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
    </Field>
  );
}

/** The dates stay open while they are empty, so that one can be cleared and typed again. */
export function TimeFields({ query }: Props): JSX.Element {
  const [wantsDates, setWantsDates] = useState(false);
  const from = query.get("from") ?? "";
  const showsDates = Boolean(query.get("to")) || (from === "" ? wantsDates : !PERIODS.has(from));
  const choose = (period: string): void => {
    setWantsDates(period === DATES);
    changeFilters({ from: period === DATES ? null : period, to: null });
  };
  const changeDate = (name: string) => (date: string) => {
    setWantsDates(true);
    changeFilters({ [name]: date });
  };
  return (
    <>
      <Select label="Time" options={OPTIONS} value={showsDates ? DATES : from} onChange={choose} />
      {showsDates && (
        <>
          <DateField query={query} name="from" label="From" onChange={changeDate("from")} />
          <DateField query={query} name="to" label="To" onChange={changeDate("to")} />
        </>
      )}
    </>
  );
}

import { FormEvent, useState } from "react";

import { Dialog } from "../controls/Dialog";
import { Field } from "../controls/Field";
import { Select } from "../controls/Select";
import { changeQuery } from "../navigation/location";
import { Range } from "./choices";

const RANGES = [
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["14d", "Last 14 days"],
  ["30d", "Last 30 days"],
  ["90d", "Last 90 days"],
  ["365d", "Last 365 days"],
] as const;

/** The key of one of RANGES, or else words for the range. */
function shownValue({ from, to }: Range): string {
  if (to) return from ? `${from} to ${to}` : `Until ${to}`;
  return RANGES.some(([distance]) => distance === from) ? from : `Since ${from}`;
}

function DatesDialog({ from, to, onClose }: Range & { onClose: () => void }): JSX.Element {
  const [first, setFirst] = useState(from);
  const show = (event: FormEvent<HTMLFormElement>): void => {
    event.preventDefault();
    changeQuery(Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>);
    onClose();
  };
  return (
    <Dialog title="Choose dates" onClose={onClose}>
      <form className="history-form" onSubmit={show}>
        <Field label="First day">
          <input
            type="date"
            name="from"
            required
            defaultValue={from}
            onChange={({ target }) => setFirst(target.value)}
          />
        </Field>
        <Field label="Last day" hint="Empty for up to now.">
          <input type="date" name="to" min={first} defaultValue={to} />
        </Field>
        <div className="actions">
          <button className="button primary">Show</button>
        </div>
      </form>
    </Dialog>
  );
}

export function RangeChoice(range: Range): JSX.Element {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <div className="history-range">
      <Select
        label="Range"
        options={RANGES}
        value={shownValue(range)}
        onChange={(from) => changeQuery({ from, to: "" })}
      />
      <button className="button" onClick={() => setIsOpen(true)}>
        Dates…
      </button>
      {isOpen && <DatesDialog {...range} onClose={() => setIsOpen(false)} />}
    </div>
  );
}

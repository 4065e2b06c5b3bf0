import { FormEvent, useEffect, useState } from "react";

import { isCut, showWindow, TimeWindow, useWindow, WHOLE_RUN } from "./window";

interface EndProps {
  label: string;
  placeholder: string;
  value: string;
  onChange: (value: string) => void;
}

function End({ label, placeholder, value, onChange }: EndProps): JSX.Element {
  return (
    <label>
      {label}
      <input
        {...{ value, placeholder }}
        autoCapitalize="none"
        onChange={({ target }) => onChange(target.value)}
      />
    </label>
  );
}

/** A bare number is seconds, as on the charts' axis. */
function withUnit(typed: string): string {
  return typed.trim().replace(/^[\d.]+$/, "$&s");
}

function useDraft(cut: TimeWindow): [TimeWindow, (changes: Partial<TimeWindow>) => void] {
  const [draft, setDraft] = useState(cut);
  useEffect(() => setDraft(cut), [cut.from, cut.to]);
  return [draft, (changes) => setDraft({ ...draft, ...changes })];
}

/** The way to cut a window without a mouse. */
export function WindowForm(): JSX.Element {
  const cut = useWindow();
  const [draft, change] = useDraft(cut);
  const apply = (event: FormEvent): void => {
    event.preventDefault();
    showWindow({ from: withUnit(draft.from), to: withUnit(draft.to) });
  };
  const clear = (): void => {
    change(WHOLE_RUN);
    showWindow(WHOLE_RUN);
  };
  return (
    <form className="run-window" aria-label="Window" onSubmit={apply}>
      <End label="From" placeholder="0s" value={draft.from} onChange={(from) => change({ from })} />
      <End label="To" placeholder="end" value={draft.to} onChange={(to) => change({ to })} />
      <button className="button small">Apply</button>
      <button type="button" className="button small" aria-disabled={!isCut(cut)} onClick={clear}>
        Whole run
      </button>
    </form>
  );
}

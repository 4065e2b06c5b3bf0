import { Field } from "./Field";

interface Props {
  label: string;
  /** Pairs of a value and its text. */
  options: readonly (readonly [string, string])[];
  value: string;
  onChange: (value: string) => void;
  isDisabled?: boolean;
}

/** A value that is not among the options, as from a link, is shown as one more. */
export function Select({ label, options, value, onChange, isDisabled }: Props): JSX.Element {
  const isOffered = options.some(([offered]) => offered === value);
  return (
    <Field label={label}>
      <select value={value} disabled={isDisabled} onChange={({ target }) => onChange(target.value)}>
        {options.map(([offered, text]) => (
          <option key={offered} value={offered}>
            {text}
          </option>
        ))}
        {!isOffered && <option value={value}>{value}</option>}
      </select>
    </Field>
  );
}

import { cloneElement, ReactElement, ReactNode, useId } from "react";

import "./Field.css";

interface Props {
  label: string;
  hint?: ReactNode;
  /** It takes the place of the hint. */
  error?: string;
  /** One input, select or textarea. */
  children: ReactElement;
}

export function Field({ label, hint, error, children }: Props): JSX.Element {
  const id = useId();
  const noteId = `${id}-note`;
  const control = cloneElement(children, {
    id,
    "aria-invalid": error ? true : undefined,
    "aria-describedby": error || hint ? noteId : undefined,
  });
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control}
      {error && (
        <p id={noteId} className="error-text" role="alert">
          {error}
        </p>
      )}
      {!error && hint && (
        <p id={noteId} className="faint">
          {hint}
        </p>
      )}
    </div>
  );
}

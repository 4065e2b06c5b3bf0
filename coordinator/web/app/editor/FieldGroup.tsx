import { ReactNode } from "react";

interface Props {
  title: string;
  /** The widths of its fields, as a class of Editor.css. */
  layout?: "thirds" | "halves";
  children: ReactNode;
}

export function FieldGroup({ title, layout = "halves", children }: Props): JSX.Element {
  return (
    <div className="field-group" role="group" aria-label={title}>
      <h2>{title}</h2>
      <div className={`fields ${layout}`}>{children}</div>
    </div>
  );
}

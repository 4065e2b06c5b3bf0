import { ReactNode } from "react";

import "./Card.css";

interface Props {
  title: string;
  /** It shares its row with another, where there is room. */
  isHalf?: boolean;
  note?: ReactNode;
  /** Links or buttons, beside the title. */
  actions?: ReactNode;
  children: ReactNode;
}

export function Card({ title, isHalf = false, note, actions, children }: Props): JSX.Element {
  return (
    <section className={isHalf ? "half" : undefined} aria-label={title}>
      {actions ? (
        <div className="card-header">
          <h2>{title}</h2>
          <div className="actions">{actions}</div>
        </div>
      ) : (
        <h2>{title}</h2>
      )}
      {children}
      {note && <p className="note">{note}</p>}
    </section>
  );
}

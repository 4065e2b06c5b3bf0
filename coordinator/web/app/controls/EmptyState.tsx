import { ReactNode } from "react";

import "./EmptyState.css";

interface Props {
  title: string;
  /** Why, and what to do next. */
  children?: ReactNode;
  action?: ReactNode;
}

/** What a card holds when it has nothing to list. */
export function EmptyState({ title, children, action }: Props): JSX.Element {
  return (
    <div className="empty-state">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

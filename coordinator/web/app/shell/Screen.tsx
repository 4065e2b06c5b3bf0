import { ReactNode, useLayoutEffect } from "react";

interface Props {
  title: string;
  /** The screen that leads here. */
  parent?: { title: string; address: string };
  /** A line under the title. */
  facts?: ReactNode;
  /** Buttons for the screen as a whole. */
  actions?: ReactNode;
  /** Its cards. */
  children: ReactNode;
}

export function Screen({ title, parent, facts, actions, children }: Props): JSX.Element {
  useLayoutEffect(() => {
    document.title = `${title} · ttfleet`;
  }, [title]);
  return (
    <>
      <div className="screen-header">
        <div>
          {parent && (
            <a className="parent" href={parent.address}>
              ‹ {parent.title}
            </a>
          )}
          <h1>{title}</h1>
          {facts && <div className="facts">{facts}</div>}
        </div>
        {actions && <div className="actions">{actions}</div>}
      </div>
      {children}
    </>
  );
}

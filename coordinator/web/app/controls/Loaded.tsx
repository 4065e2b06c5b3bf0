import { ReactNode } from "react";

import { useFleetStatus } from "../api/status";
import { Resource } from "../api/use_resource";
import { EmptyState } from "./EmptyState";
import "./Loaded.css";

interface Props<Data> {
  resource: Resource<Data>;
  /** What it is, for "Cannot show …", such as "run 12". */
  subject: string;
  /** The room that it holds while it waits, in pixels. */
  height?: number;
  /** Its children are whole cards, so its wait and its errors get a card too. */
  isCards?: boolean;
  children: (data: Data) => ReactNode;
}

function Placeholder<Data>({
  resource: { error },
  subject,
  height = 160,
}: Props<Data>): JSX.Element {
  if (!error)
    return (
      <div className="loading" aria-busy="true" style={{ height }}>
        Loading…
      </div>
    );
  return (
    <div role="alert">
      <EmptyState title={`Cannot show ${subject}`}>{error.message}</EmptyState>
    </div>
  );
}

/** An answer, the wait for it, or why there is none. One that could not be renewed says so. */
export function Loaded<Data>(props: Props<Data>): JSX.Element {
  const { resource, subject, isCards, children } = props;
  const isAllOutOfDate = useFleetStatus().error !== undefined;
  if (resource.data === undefined) {
    return isCards ? (
      <section>
        <Placeholder {...props} />
      </section>
    ) : (
      <Placeholder {...props} />
    );
  }
  return (
    <>
      {resource.error && !isAllOutOfDate && (
        <p className="error-text not-renewed" role="alert">
          What follows is out of date. Cannot renew {subject}: {resource.error.message}.
        </p>
      )}
      {children(resource.data)}
    </>
  );
}

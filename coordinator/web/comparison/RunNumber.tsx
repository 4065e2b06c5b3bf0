import { createContext, useContext } from "react";

/** Gives the address of a run. The offline page has none. */
export const RunAddressContext = createContext<((id: number) => string) | null>(null);

/** It is a link wherever the run has an address. */
export function RunNumber({ id }: { id: number }): JSX.Element {
  const addressOf = useContext(RunAddressContext);
  if (!addressOf) return <>{id}</>;
  return (
    <a href={addressOf(id)} aria-label={`Run ${id}`}>
      {id}
    </a>
  );
}

// Keeps a list of runs still while the pointer or the focus is in it.
import { RefObject, useLayoutEffect, useRef, useState } from "react";

import { Run } from "../api/runs";

/** Each run of `shown` in its place, as `latest` has it if it still does. */
export function keepPlaces(shown: Run[], latest: Run[]): Run[] {
  return shown.map((run) => latest.find(({ id }) => id === run.id) ?? run);
}

export function missingFrom(shown: Run[], latest: Run[]): Run[] {
  return latest.filter((run) => !shown.some(({ id }) => id === run.id));
}

/** Give `list` to the list's element. While that is in use, `merge` decides what is shown. */
export function useSteadyRuns(
  latest: Run[],
  merge: (shown: Run[], latest: Run[]) => Run[],
): { list: RefObject<HTMLUListElement>; shown: Run[] } {
  const list = useRef<HTMLUListElement>(null);
  const [shown, setShown] = useState(latest);
  useLayoutEffect(() => {
    const isInUse = list.current?.matches(":hover, :focus-within");
    setShown((before) => (isInUse && before.length > 0 ? merge(before, latest) : latest));
  }, [latest, merge]);
  return { list, shown };
}

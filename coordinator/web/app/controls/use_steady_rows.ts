// Keeps the rows of a list in their places while the pointer or the focus is in it.
import { RefObject, useLayoutEffect, useRef, useState } from "react";

interface SteadyRows<Row> {
  /** For the element around the rows. */
  box: RefObject<HTMLDivElement>;
  /** Each is as `latest` has it, or else as it was when it left. */
  shown: Row[];
  /** Some rows of `latest` wait for the user to leave. */
  hasNewer: boolean;
}

interface Options<Row> {
  keyOf: (row: Row) => number;
  /** While it is in use, new rows join its end, and this many at its start keep their places. */
  appendsAfter?: number;
}

function missingFrom<Row>(shown: Row[], latest: Row[], { keyOf }: Options<Row>): Row[] {
  const keys = new Set(shown.map(keyOf));
  return latest.filter((row) => !keys.has(keyOf(row)));
}

function keepPlaces<Row>(shown: Row[], latest: Row[], options: Options<Row>): Row[] {
  const { keyOf, appendsAfter } = options;
  const kept = shown
    .slice(0, appendsAfter)
    .map((row) => latest.find((each) => keyOf(each) === keyOf(row)) ?? row);
  return appendsAfter === undefined ? kept : [...kept, ...missingFrom(kept, latest, options)];
}

/** `options` must be a constant, and `latest` a new array only with each new answer. */
export function useSteadyRows<Row>(latest: Row[], options: Options<Row>): SteadyRows<Row> {
  const box = useRef<HTMLDivElement>(null);
  const [shown, setShown] = useState(latest);
  useLayoutEffect(() => {
    const isInUse = box.current?.matches(":hover, :focus-within");
    setShown((rows) => (isInUse && rows.length > 0 ? keepPlaces(rows, latest, options) : latest));
  }, [latest, options]);
  return { box, shown, hasNewer: missingFrom(shown, latest, options).length > 0 };
}

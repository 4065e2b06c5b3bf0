// Puts one cell of the heat map into words: the one that was last pointed at, focused or touched.
import { HTMLAttributes, ReactNode, SyntheticEvent, useRef, useState } from "react";

import { History, placedCellAt } from "./history";
import { cellDescription } from "./history_text";

/** The `data-position` of the cell that the event is in. */
function positionOf({ target }: SyntheticEvent): string | undefined {
  return (target as Element).closest("td")?.dataset.position;
}

/** A finger cannot hover, so its first touch of a cell chooses it, and its second follows the link. */
function useChosenPosition(): [string | undefined, HTMLAttributes<HTMLElement>] {
  const [position, setPosition] = useState<string>();
  const isFirstTouch = useRef(false);
  const choose = (event: SyntheticEvent): void => setPosition(positionOf(event) ?? position);
  const handlers: HTMLAttributes<HTMLElement> = {
    onFocus: choose,
    onPointerMove: (event) => event.pointerType === "touch" || choose(event),
    onPointerDown: (event) => {
      isFirstTouch.current = event.pointerType === "touch" && positionOf(event) !== position;
    },
    onClick: (event) => {
      if (isFirstTouch.current) event.preventDefault();
      isFirstTouch.current = false;
      choose(event);
    },
  };
  return [position, handlers];
}

interface Props {
  history: History;
  /** The history's tables. */
  children: ReactNode;
}

export function CellReader({ history, children }: Props): JSX.Element {
  const [position, handlers] = useChosenPosition();
  const placed = position === undefined ? undefined : placedCellAt(history, position);
  return (
    <div {...handlers}>
      {children}
      <p className={placed ? "heat-reading chosen" : "heat-reading"}>
        {placed
          ? cellDescription(placed, history)
          : "Point at a cell, touch it or reach it with the arrow keys, to read it here."}
      </p>
    </div>
  );
}

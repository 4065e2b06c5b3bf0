// Choosing a stretch of a chart's x axis with the mouse. A finger is left to scroll the page.
import type { Chart } from "chart.js";
import { CSSProperties, DOMAttributes, PointerEvent, RefObject, useEffect, useState } from "react";

/** In the axis's unit; `from` is the smaller. */
export type SelectRange = (from: number, to: number) => void;

/** In pixels from the canvas's left edge. */
interface Drag {
  start: number;
  end: number;
}

interface Dragging {
  /** For the element around the canvas. */
  handlers?: DOMAttributes<HTMLElement>;
  /** Where the stretch lies in that element. */
  selection?: CSSProperties;
}

/** A shorter one is a click. */
const LEAST_DRAG_PIXELS = 6;

function pixelOf({ canvas, chartArea }: Chart<"scatter">, { clientX }: PointerEvent): number {
  const pixel = clientX - canvas.getBoundingClientRect().left;
  return Math.max(chartArea.left, Math.min(chartArea.right, pixel));
}

function boxOf(
  { chartArea: { top, height } }: Chart<"scatter">,
  { start, end }: Drag,
): CSSProperties {
  return { top, height, left: Math.min(start, end), width: Math.abs(end - start) };
}

function select({ scales }: Chart<"scatter">, { start, end }: Drag, onSelect: SelectRange): void {
  const from = scales.x?.getValueForPixel(Math.min(start, end));
  const to = scales.x?.getValueForPixel(Math.max(start, end));
  const isLongEnough = Math.abs(end - start) >= LEAST_DRAG_PIXELS;
  if (isLongEnough && from !== undefined && to !== undefined) onSelect(from, to);
}

function useEscape(isListening: boolean, onEscape: () => void): void {
  useEffect(() => {
    if (!isListening) return undefined;
    const listen = ({ key }: KeyboardEvent): void => {
      if (key === "Escape") onEscape();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, [isListening]);
}

/** Escape gives a drag up. */
export function useDrag(
  chart: RefObject<Chart<"scatter"> | undefined>,
  onSelect: SelectRange | undefined,
): Dragging {
  const [drag, setDrag] = useState<Drag>();
  useEscape(drag !== undefined, () => setDrag(undefined));
  if (!onSelect) return {};
  const handlers: DOMAttributes<HTMLElement> = {
    onPointerDown: (event) => {
      if (!chart.current || event.pointerType === "touch" || event.button !== 0) return;
      const start = pixelOf(chart.current, event);
      event.currentTarget.setPointerCapture(event.pointerId);
      setDrag({ start, end: start });
    },
    onPointerMove: (event) => {
      if (drag && chart.current) setDrag({ ...drag, end: pixelOf(chart.current, event) });
    },
    onPointerUp: (event) => {
      setDrag(undefined);
      if (drag && chart.current)
        select(chart.current, { ...drag, end: pixelOf(chart.current, event) }, onSelect);
    },
    onPointerCancel: () => setDrag(undefined),
  };
  return { handlers, selection: drag && chart.current ? boxOf(chart.current, drag) : undefined };
}

import { Chart } from "chart.js";
import { RefObject, useLayoutEffect, useRef } from "react";

import { useIsDark, useIsPrinting } from "../use_media";
import { configuration, Drawing, redraw } from "./configuration";
import { SelectRange, useDrag } from "./use_drag";

interface Props {
  title: string;
  drawing: Drawing;
  isShort?: boolean;
  onSelect?: SelectRange;
}

/** A new drawing goes on the chart that is there, so a live one does not flicker. */
function useChart(
  canvas: RefObject<HTMLCanvasElement>,
  drawing: Drawing,
): RefObject<Chart<"scatter"> | undefined> {
  const chart = useRef<Chart<"scatter">>();
  const drawn = useRef(drawing);
  const isDark = useIsDark();
  const isPrinting = useIsPrinting();
  useLayoutEffect(() => {
    drawn.current = drawing;
    if (chart.current) redraw(chart.current, drawing);
  }, [drawing]);
  useLayoutEffect(() => {
    const settings = configuration(() => drawn.current);
    if (canvas.current) chart.current = new Chart(canvas.current, settings);
    return () => {
      chart.current?.destroy();
      chart.current = undefined;
    };
  }, [isDark, isPrinting]);
  return chart;
}

/** The canvas of a chart, and the stretch that is being dragged over. */
export function Plot({ title, drawing, isShort, onSelect }: Props): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { handlers, selection } = useDrag(useChart(canvas, drawing), onSelect);
  const classes = ["plot", isShort && "short", onSelect && "selectable"].filter(Boolean);
  return (
    <div className={classes.join(" ")} {...handlers}>
      <canvas ref={canvas} role="img" aria-label={title} />
      {selection && <div className="selection" style={selection} />}
    </div>
  );
}

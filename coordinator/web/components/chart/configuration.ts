// Turns a chart's description into Chart.js's configuration, in the present theme.
import type { Chart, ChartConfiguration, ChartDataset, ChartOptions, Scale } from "chart.js";

import { figure, isKnown } from "../../text/numbers";
import { annotationPlugin, Annotations, TOP_MARGIN } from "./annotations";
import { Axis, Bound, DASHES, resolveColor, Series } from "./series";

export interface Drawing extends Annotations {
  x: Axis;
  y: Axis;
}

const MARKERS_PER_LINE = 12;
const MOST_TICKS = 7;
const FONT = { family: "system-ui, sans-serif", size: 11 };
const DIGIT_WIDTH = 7;

/** The same in every chart, so that those above each other line up. */
const Y_AXIS_WIDTH = 72;

/** A long line has only a few markers, and one on each point that no line leads to. */
function markerRadius({ points, marker }: Series, index: number): number {
  if (points[index]?.isHollow) return 2.5;
  const isAlone = !isKnown(points[index - 1]?.y) && !isKnown(points[index + 1]?.y);
  const stride = Math.ceil(points.length / MARKERS_PER_LINE);
  if (marker) return isAlone || index % stride === 0 ? 3.5 : 0;
  return isAlone ? 2 : 0;
}

function dataset(series: Series): ChartDataset<"scatter"> {
  const color = resolveColor(series.color);
  const card = resolveColor("--card");
  const stroke = series.baselineOf ? `${color}80` : color;
  return {
    label: series.label,
    data: series.points.map(({ x, y }) => ({ x, y: y ?? NaN })),
    borderColor: stroke,
    backgroundColor: `${color}40`,
    pointBackgroundColor: series.points.map(({ isHollow }) => (isHollow ? card : stroke)),
    fill: series.isFilled ? "origin" : false,
    order: series.isFilled ? 0 : 1,
    borderWidth: series.baselineOf ? 1.25 : 2,
    borderDash: DASHES[series.dash ?? "solid"],
    borderJoinStyle: "round",
    pointStyle: series.marker,
    pointRadius: series.points.map((_, index) => markerRadius(series, index)),
    pointHitRadius: 8,
    clip: 6,
    showLine: true,
  };
}

function tickText(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 6 });
}

/** A logarithmic axis is labelled at 1, 2 and 5 times each power of ten. */
function isRound(value: number): boolean {
  return /^[125]e/.test(value.toExponential());
}

/** Chart.js skips ticks as if they were evenly spaced, which the steps of a search are not. */
function ticksWithRoom(values: number[], axis: Axis, built: Scale): number[] {
  const position = axis.isLogarithmic ? Math.log : Number;
  const pixelsPerUnit =
    (built.maxWidth - Y_AXIS_WIDTH) / (position(built.max) - position(built.min));
  const kept: number[] = [];
  for (const value of [...values].sort((one, other) => one - other)) {
    const last = kept.at(-1);
    const room = last === undefined ? Infinity : (position(value) - position(last)) * pixelsPerUnit;
    if (room >= ((axis.format ?? tickText)(value).length + 1) * DIGIT_WIDTH) kept.push(value);
  }
  return kept;
}

function chooseTicks(axis: Axis, built: Scale): void {
  if (axis.ticks) built.ticks = ticksWithRoom(axis.ticks, axis, built).map((value) => ({ value }));
  else if (axis.isLogarithmic) built.ticks = built.ticks.filter(({ value }) => isRound(value));
}

function scale(axis: Axis, bounds: Bound[]): object {
  const color = resolveColor("--faint");
  const values = bounds.map(({ value }) => value);
  return {
    type: axis.isLogarithmic ? "logarithmic" : "linear",
    title: { display: true, text: axis.title, color, font: FONT },
    beginAtZero: !axis.isLogarithmic,
    min: axis.min,
    max: axis.max,
    suggestedMin: values.length > 0 ? 0.95 * Math.min(...values) : undefined,
    suggestedMax: values.length > 0 ? 1.05 * Math.max(...values) : undefined,
    grid: { color: resolveColor("--line"), drawBorder: false },
    afterBuildTicks: (built: Scale) => chooseTicks(axis, built),
    ticks: {
      color,
      font: FONT,
      maxRotation: 0,
      maxTicksLimit: axis.ticks ? undefined : MOST_TICKS,
      autoSkip: !axis.ticks,
      includeBounds: false,
      precision: axis.isCount ? 0 : undefined,
      callback: axis.format ?? tickText,
    },
  };
}

function tooltipText({ label, points }: Series, index: number, x: Axis): string {
  const point = points[index];
  const name = point?.label ? `${label}, ${point.label}` : label;
  return point ? `${name}: ${figure(point.y)} at ${(x.format ?? figure)(point.x)}` : name;
}

function options({ series, x, y, bounds }: Drawing): ChartOptions<"scatter"> {
  const on = (axis: Bound["axis"]): Bound[] => bounds.filter((bound) => bound.axis === axis);
  const widen = (built: Scale): void => {
    built.width = Math.max(built.width, Y_AXIS_WIDTH);
  };
  return {
    animation: false,
    maintainAspectRatio: false,
    devicePixelRatio: Math.max(2, devicePixelRatio),
    layout: { autoPadding: false, padding: { top: TOP_MARGIN, right: 12 } },
    scales: { x: scale(x, on("x")), y: { ...scale(y, on("y")), afterFit: widen } },
    plugins: {
      legend: { display: false },
      tooltip: {
        callbacks: {
          label: ({ datasetIndex, dataIndex }) => {
            const line = series[datasetIndex];
            return line ? tooltipText(line, dataIndex, x) : "";
          },
        },
      },
    },
  };
}

export function configuration(current: () => Drawing): ChartConfiguration<"scatter"> {
  return {
    type: "scatter",
    data: { datasets: current().series.map(dataset) },
    options: options(current()),
    plugins: [annotationPlugin(current)],
  };
}

/** Has a chart show another drawing, on the same canvas. */
export function redraw(chart: Chart<"scatter">, drawing: Drawing): void {
  chart.data.datasets = drawing.series.map(dataset);
  chart.options = options(drawing);
  chart.update();
}

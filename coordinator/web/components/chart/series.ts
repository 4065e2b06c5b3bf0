// What a chart is made from. Colour and marker say who was measured, and the dash says which
// statistic it is, so that none of them has two meanings on a page.
import { Maybe } from "../../text/numbers";

/** The name of a variable in style/theme.css. */
export type Color = `--${string}`;

const MARKERS = ["circle", "triangle", "rect", "rectRot"] as const;
export type Marker = (typeof MARKERS)[number];

export interface Look {
  color: Color;
  marker?: Marker;
}

export const DASHES = {
  solid: [],
  dotted: [2, 3],
  dashed: [8, 4],
  dashDot: [10, 3, 2, 3],
};
export type Dash = keyof typeof DASHES;

export const STATISTIC_DASHES = {
  p50: "dotted",
  p95: "solid",
  p99: "dashed",
  max: "dashDot",
} as const;

export interface Point {
  x: number;
  /** An unknown one leaves a gap in the line. */
  y: Maybe;
  /** Written beside the point, if there is room. */
  label?: string;
  /** It gets a ring, as a chosen step does. */
  isRinged?: boolean;
  /** It gets a red cross, as a step that missed its SLO does. */
  isCrossed?: boolean;
  /** It gets a hollow marker, as a figure from too few samples does. */
  isHollow?: boolean;
}

export interface Series extends Look {
  label: string;
  points: Point[];
  dash?: Dash;
  /** The area below the line is tinted, and it lies on top of the other lines. */
  isFilled?: boolean;
  /** The label of the series that it is a baseline for. It is faint, and shares that legend entry. */
  baselineOf?: string;
}

export interface Axis {
  title: string;
  min?: number;
  max?: number;
  /** Its ticks are whole numbers. */
  isCount?: boolean;
  isLogarithmic?: boolean;
  /** The only values that get a tick, as far as there is room. Only for an x axis. */
  ticks?: number[];
  /** Writes a value that is not a plain number, such as a time, on a tick and in a tooltip. */
  format?: (value: number) => string;
}

/** A line across the chart that a series should stay on one side of, such as an SLO's bound. */
export interface Bound {
  axis: "x" | "y";
  value: number;
  label: string;
  /** For a bound on x that holds only below this y. It turns right there, and is named at the turn. */
  corner?: { y: number; name: string };
}

/** A stretch of the x axis in which something was wrong. Those of one label share a legend entry. */
export interface Band {
  from: number;
  to: number;
  label: string;
  /** Over the whole height, or as a strip along the top. */
  extent: "full" | "top";
}

/** Where a part of the x axis begins, such as a stage. */
export interface Divider {
  x: number;
  label: string;
}

const SERIES_COLORS = 12;

/** The look of the region, target or run at `index`. The first 48 all differ. */
export function lookAt(index: number): Look {
  const round = Math.floor(index / SERIES_COLORS);
  return {
    color: `--series-${(index % SERIES_COLORS) + 1}`,
    marker: MARKERS[(index + round) % MARKERS.length],
  };
}

/** The colour's present value, for a canvas. */
export function resolveColor(color: Color): string {
  return getComputedStyle(document.documentElement).getPropertyValue(color).trim();
}

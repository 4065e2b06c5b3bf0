// A Chart.js plugin that draws what is not a series: bands, dividers, bounds and marks on points.
import type { Chart, Plugin } from "chart.js";

import { isKnown } from "../../text/numbers";
import { LABEL_FONT, Labels, Position } from "./labels";
import { Band, Bound, DASHES, Divider, Point, resolveColor, Series } from "./series";

export interface Annotations {
  series: Series[];
  bounds: Bound[];
  bands: Band[];
  dividers: Divider[];
}

/** Room above the plot, for strips and the dividers' labels. */
export const TOP_MARGIN = 24;

const STRIP_HEIGHT = 6;
const LEAST_BAND_WIDTH = 2;

function pixelOf(chart: Chart, axis: "x" | "y", value: number): number {
  return chart.scales[axis]?.getPixelForValue(value) ?? NaN;
}

function strokeLine({ ctx }: Chart, from: Position, to: Position): void {
  ctx.beginPath();
  ctx.moveTo(...from);
  ctx.lineTo(...to);
  ctx.stroke();
}

/** One path for all, so that bands which overlap are no darker. */
function drawBands(chart: Chart, bands: Band[], extent: Band["extent"]): void {
  const { ctx, chartArea: area } = chart;
  const [top, height] =
    extent === "full" ? [area.top, area.height] : [area.top - STRIP_HEIGHT - 1, STRIP_HEIGHT];
  ctx.fillStyle = resolveColor("--bad");
  ctx.globalAlpha = extent === "full" ? 0.15 : 1;
  ctx.beginPath();
  for (const band of bands.filter((each) => each.extent === extent)) {
    const left = Math.max(area.left, pixelOf(chart, "x", band.from));
    const right = Math.min(area.right, pixelOf(chart, "x", band.to));
    if (right >= left) ctx.rect(left, top, Math.max(right - left, LEAST_BAND_WIDTH), height);
  }
  ctx.fill();
  ctx.globalAlpha = 1;
}

function drawDividers(chart: Chart, dividers: Divider[]): void {
  const { ctx, chartArea: area } = chart;
  const labels = new Labels(chart);
  ctx.fillStyle = ctx.strokeStyle = resolveColor("--faint");
  for (const { x, label } of dividers) {
    const at = pixelOf(chart, "x", x);
    if (at < area.left - 1 || at > area.right) continue;
    strokeLine(chart, [at, area.top - TOP_MARGIN + 4], [at, area.bottom]);
    const bottom = area.top - STRIP_HEIGHT - 5;
    labels.draw(label, [at + 4, bottom], [at - 4 - labels.widthOf(label), bottom]);
  }
}

function drawBound(chart: Chart, { axis, value, corner }: Bound): void {
  const { ctx, chartArea: area } = chart;
  const at = pixelOf(chart, axis, value);
  const top = corner ? pixelOf(chart, "y", corner.y) : area.top;
  ctx.fillStyle = ctx.strokeStyle = resolveColor("--text");
  ctx.lineWidth = 1.5;
  ctx.setLineDash(DASHES.dashed);
  if (axis === "x") strokeLine(chart, [at, top], [at, area.bottom]);
  else strokeLine(chart, [area.left, at], [area.right, at]);
  if (corner) {
    strokeLine(chart, [at, top], [area.right, top]);
    ctx.fillText(corner.name, at + 5, top + 14);
  }
  ctx.setLineDash([]);
}

/** All bounds have one dash, so the legend cannot tell several apart. */
function nameLevels(chart: Chart, bounds: Bound[], labels: Labels): void {
  const levels = bounds.filter(({ axis }) => axis === "y");
  if (levels.length < 2) return;
  const { left, right } = chart.chartArea;
  for (const { value, label } of levels) {
    const above = pixelOf(chart, "y", value) - 4;
    labels.draw(label, [left + 4, above], [right - 4 - labels.widthOf(label), above]);
  }
}

function markPoint(chart: Chart, point: Point, [x, y]: Position): void {
  const { ctx } = chart;
  ctx.lineWidth = 2;
  if (point.isRinged) {
    ctx.strokeStyle = resolveColor("--text");
    ctx.beginPath();
    ctx.arc(x, y, 9, 0, 2 * Math.PI);
    ctx.stroke();
  }
  if (point.isCrossed) {
    ctx.strokeStyle = resolveColor("--bad");
    strokeLine(chart, [x - 7, y - 7], [x + 7, y + 7]);
    strokeLine(chart, [x - 7, y + 7], [x + 7, y - 7]);
  }
}

/** Above the point, or else to its right, to its left or below it. */
function namePoint(chart: Chart, labels: Labels, text: string, [x, y]: Position): void {
  const width = labels.widthOf(text);
  const centred = Math.max(0, Math.min(x - width / 2, chart.width - width));
  labels.draw(text, [centred, y - 12], [x + 11, y + 4], [x - 11 - width, y + 4], [centred, y + 20]);
}

/** Ringed points get their labels first. */
function markPoints(chart: Chart, series: Series[], labels: Labels): void {
  const marked = series
    .flatMap(({ points }) => points)
    .flatMap((point) => {
      if (!isKnown(point.y) || !(point.label || point.isRinged || point.isCrossed)) return [];
      const at: Position = [pixelOf(chart, "x", point.x), pixelOf(chart, "y", point.y)];
      return { point, at };
    });
  for (const { point, at } of marked) {
    markPoint(chart, point, at);
    labels.reserve(at);
  }
  chart.ctx.fillStyle = resolveColor("--text");
  marked.sort((one, other) => Number(!one.point.isRinged) - Number(!other.point.isRinged));
  for (const { point, at } of marked) {
    if (point.label) namePoint(chart, labels, point.label, at);
  }
}

function withOwnState({ ctx }: Chart, draw: () => void): void {
  ctx.save();
  ctx.font = LABEL_FONT;
  draw();
  ctx.restore();
}

/** It asks for the annotations at each drawing, so they can change while the chart stays. */
export function annotationPlugin(current: () => Annotations): Plugin {
  return {
    id: "annotations",
    beforeDatasetsDraw: (chart) =>
      withOwnState(chart, () => {
        const { bands, dividers } = current();
        drawBands(chart, bands, "full");
        drawBands(chart, bands, "top");
        drawDividers(chart, dividers);
      }),
    afterDatasetsDraw: (chart) =>
      withOwnState(chart, () => {
        const { series, bounds } = current();
        const labels = new Labels(chart);
        bounds.forEach((bound) => drawBound(chart, bound));
        markPoints(chart, series, labels);
        nameLevels(chart, bounds, labels);
      }),
  };
}

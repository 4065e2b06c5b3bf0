// Charts in the page's colours. Series differ in dash and marker too, so none relies on colour.
/* global Chart, figure */
/* exported lineChart, stackedBars */
"use strict";

/** @typedef {{label: string, points: {x: number, y: ?number}[], style: number, faint?: boolean}} Series */

// Okabe and Ito's palette for colour-blind readers.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999"];
const DASHES = [[], [8, 4], [2, 3], [12, 3, 3, 3]];
const MARKERS = ["circle", "triangle", "rect", "rectRot", "star"];
const MARKERS_PER_LINE = 10;

function applyTheme() {
  const style = getComputedStyle(document.documentElement);
  Chart.defaults.backgroundColor = style.getPropertyValue("--card").trim();
  Chart.defaults.color = style.getPropertyValue("--faint").trim();
  Chart.defaults.borderColor = style.getPropertyValue("--line").trim();
  Chart.defaults.font.family = "system-ui, sans-serif";
  Chart.defaults.animation = false;
  Chart.defaults.maintainAspectRatio = false;
  Chart.defaults.plugins.legend.position = "bottom";
  Chart.defaults.plugins.legend.labels.usePointStyle = true;
  Chart.defaults.plugins.legend.labels.boxHeight = 8;
}

/** Draws now, and again when the theme changes. @param {HTMLCanvasElement} canvas @param {function(): object} describe */
function draw(canvas, describe) {
  const drawing = () => {
    applyTheme();
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, describe());
  };
  drawing();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawing);
}

/** @param {string} text @param {object} [more] @returns {object} */
function axis(text, more = {}) {
  return { title: { display: true, text }, beginAtZero: true, ...more };
}

/** @param {Series} series @returns {object} */
function dataset(series) {
  const colour = series.faint ? Chart.defaults.color : COLOURS[series.style % COLOURS.length];
  const markerStride = Math.ceil(series.points.length / MARKERS_PER_LINE);
  return {
    label: series.label,
    data: series.points,
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: series.faint ? 1.5 : 2,
    borderDash: series.faint ? [4, 4] : DASHES[series.style % DASHES.length],
    pointStyle: series.faint ? "line" : MARKERS[series.style % MARKERS.length],
    pointRadius: ({ dataIndex = 0 }) => (dataIndex % markerStride === 0 && !series.faint ? 4 : 0),
    pointHitRadius: 8,
    showLine: true,
    spanGaps: false,
  };
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Series[]} series
 * @param {{x: string, y: string, yMax?: number, isCount?: boolean}} titles
 */
function lineChart(canvas, series, titles) {
  const ticks = titles.isCount ? { precision: 0 } : {};
  const label = ({ dataset: line, parsed }) => `${line.label}: ${figure(parsed.y)} at ${figure(parsed.x)}`;
  draw(canvas, () => ({
    type: "scatter",
    data: { datasets: series.map(dataset) },
    options: {
      scales: { x: axis(titles.x, { ticks }), y: axis(titles.y, { max: titles.yMax }) },
      plugins: { legend: { display: series.length <= 16 }, tooltip: { callbacks: { label } } },
    },
  }));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {string[]} labels
 * @param {{label: string, values: ?number[]}[]} parts
 */
function stackedBars(canvas, labels, parts) {
  const bars = (part, index) => ({
    label: part.label,
    data: part.values,
    backgroundColor: index === parts.length - 1 ? COLOURS.at(-1) : COLOURS[index],
    borderColor: Chart.defaults.backgroundColor,
    borderWidth: { right: 2 },
    maxBarThickness: 44,
  });
  const isKnown = ({ data }) => data.some((value) => value !== null);
  draw(canvas, () => ({
    type: "bar",
    data: { labels, datasets: parts.map(bars).filter(isKnown) },
    options: {
      indexAxis: "y",
      scales: { x: axis("mean TTFT (ms)", { stacked: true }), y: { stacked: true, grid: { display: false } } },
    },
  }));
}

// Charts in the page's colours. Series differ in dash and marker too, so none relies on colour.
/* global Chart */
/* exported lineChart, stackedBars */
"use strict";

/** @typedef {{label: string, points: {x: number, y: ?number}[], style: number, faint?: boolean}} Series */

// Okabe and Ito's palette for colour-blind readers.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999"];
const DASHES = [[], [8, 4], [2, 3], [12, 3, 3, 3]];
const MARKERS = ["circle", "triangle", "rect", "rectRot", "star"];

function applyTheme() {
  const style = getComputedStyle(document.documentElement);
  Chart.defaults.color = style.getPropertyValue("--faint").trim();
  Chart.defaults.borderColor = style.getPropertyValue("--line").trim();
  Chart.defaults.font.family = "system-ui, sans-serif";
  Chart.defaults.animation = false;
  Chart.defaults.maintainAspectRatio = false;
  Chart.defaults.plugins.legend.position = "bottom";
  Chart.defaults.plugins.legend.labels.usePointStyle = true;
  Chart.defaults.plugins.legend.labels.boxHeight = 8;
}

/** @param {string} text @param {object} [more] @returns {object} */
function axis(text, more = {}) {
  return { title: { display: true, text }, beginAtZero: true, ...more };
}

/** @param {Series} series @returns {object} */
function dataset(series) {
  const colour = series.faint ? Chart.defaults.color : COLOURS[series.style % COLOURS.length];
  const isSparse = series.points.length < 16 && !series.faint;
  return {
    label: series.label,
    data: series.points,
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: series.faint ? 1.5 : 2,
    borderDash: series.faint ? [4, 4] : DASHES[series.style % DASHES.length],
    pointStyle: series.faint ? "crossRot" : MARKERS[series.style % MARKERS.length],
    pointRadius: isSparse ? 4 : 0,
    pointHitRadius: 8,
    showLine: true,
    spanGaps: false,
  };
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Series[]} series
 * @param {{x: string, y: string, yMax?: number}} titles
 */
function lineChart(canvas, series, titles) {
  applyTheme();
  new Chart(canvas, {
    type: "scatter",
    data: { datasets: series.map(dataset) },
    options: {
      scales: { x: axis(titles.x), y: axis(titles.y, { max: titles.yMax }) },
      plugins: { legend: { display: series.length > 1 && series.length <= 16 } },
    },
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {string[]} labels
 * @param {{label: string, values: ?number[]}[]} parts
 */
function stackedBars(canvas, labels, parts) {
  applyTheme();
  const datasets = parts.map((part, index) => ({
    label: part.label,
    data: part.values,
    backgroundColor: index === parts.length - 1 ? COLOURS.at(-1) : COLOURS[index],
    maxBarThickness: 44,
  }));
  new Chart(canvas, {
    type: "bar",
    data: { labels, datasets },
    options: {
      indexAxis: "y",
      scales: { x: axis("mean TTFT (ms)", { stacked: true }), y: { stacked: true } },
    },
  });
}

// Draws a run's summary.
/* global card, data, element, figure, lineChart, listCard, main, mark, stackedBars, table, utcTime */
"use strict";

/** @typedef {{label: Node|string, group: object, target?: string, name?: string}} Row */

const summary = data.summary;

const NO_ESTIMATE = {
  few_requests: "it takes 20 answers with token counts",
  one_prompt_length: "it takes prompts of varied length",
  standing_queue: "the queue was hardly ever empty, so it is in the unattributed part",
  few_unqueued_requests: "too few requests are known to have found the queue empty",
};

/** @param {string} title @param {string} note @returns {HTMLCanvasElement} */
function chartCard(title, note) {
  const canvas = element("canvas", "");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", title);
  card(title, "", element("div", "chart", canvas), element("p", "note", note));
  return canvas;
}

/** Draws the series that have a point, if any does. @param {string} title @param {object[]} series @param {object} titles */
function plot(title, series, titles) {
  const drawn = series.filter(({ points }) => points.some(({ y }) => y !== null && y !== undefined));
  if (drawn.some(({ faint }) => !faint)) lineChart(chartCard(title, titles.note ?? ""), drawn, titles);
}

/** @param {object} result a summary or a step @returns {[string, object][]} each target's name and groups */
function targetsOf(result) {
  return result.targets ? Object.entries(result.targets) : [["", result]];
}

/** @param {object} result @param {string} dimension @returns {Row[]} targets side by side in each slice */
function rowsOf(result, dimension) {
  const targets = targetsOf(result);
  const names = new Set(targets.flatMap(([, groups]) => Object.keys(groups[dimension] ?? {})));
  return [...names].flatMap((name) =>
    targets
      .filter(([, groups]) => Object.hasOwn(groups[dimension] ?? {}, name))
      .map(([target, groups]) => ({
        label: target ? `${name} / ${target}` : name,
        group: groups[dimension][name],
        target,
        name,
      })),
  );
}

/** @param {object} result @returns {Row[]} */
function totalsOf(result) {
  return targetsOf(result).map(([target, { all }]) => ({ label: target ? `all / ${target}` : "all", group: all, target }));
}

/** An empty target or region stands for every one. @param {object} result @param {string} target @param {string} region @returns {object[]} */
function cellsOf(result, target, region) {
  const cells = result.verdict.cells ?? [];
  return cells.filter((cell) => (!target || cell.target === target) && (!region || cell.region === region));
}

/** The label, and each different status of the cells that are not ok. @param {string} label @param {object[]} cells @returns {HTMLElement} */
function labelWithTrouble(label, cells) {
  const statuses = new Set(cells.map(({ status }) => status).filter((status) => status !== "ok"));
  return element("span", "", label, ...[...statuses].flatMap((status) => [" ", mark(status)]));
}

/** @param {string} first @param {Row[]} rows @returns {HTMLElement} */
function groupTable(first, rows) {
  const hasGoodput = rows.some(({ group }) => group.goodput_per_s !== null);
  const columns = [
    ["TTFT p50", (group) => figure(group.ttft_ms.p50)],
    ["TTFT p95", (group) => figure(group.ttft_ms.p95)],
    ["95% interval", (group) => group.ttft_ms.p95_ci?.map(figure).join(" to ") ?? "–"],
    ["ok", (group) => figure(group.ok)],
    ["not ok", (group) => element("span", group.missed > 0 ? "missed" : "", figure(group.missed))],
    ["TPOT p50", (group) => figure(group.tpot_ms.p50)],
    ["ITL p99", (group) => figure(group.itl_ms.p99)],
    ["end-to-end p95", (group) => figure(group.e2e_ms.p95)],
    ["req/s", (group) => figure(group.requests_per_s)],
    ...(hasGoodput ? [["good/s", (group) => figure(group.goodput_per_s)]] : []),
    ["tokens/s", (group) => figure(group.output_tokens_per_s)],
  ];
  return table(
    [first, ...columns.map(([name]) => name)],
    rows.map(({ label, group }) => [label, ...columns.map(([, cell]) => cell(group))]),
  );
}

function showHeadline() {
  const started = utcTime(summary.run.started_at);
  const simulated = data.is_simulated ? " · SIMULATED" : "";
  document.title = `${summary.run.name} · ttfleet`;
  const origin = element("p", "note", `ttfleet · ${summary.run.name} · ${started} UTC${simulated}`);
  const words = [element("h1", "", data.headline), element("p", "detail", data.detail)];
  main.append(element("section", `wide verdict ${data.tone}`, origin, ...words));
}

function showFindings() {
  listCard("What to know", (summary.findings ?? []).map(({ text, code }) => `${text} [${code}]`));
}

/** @param {object} check @returns {string} */
function placeOfCheck({ region, target }) {
  return summary.targets ? `${region} / ${target}` : region;
}

/** @param {object[]} checks @param {function(number): object[]} pointsAt @returns {object[]} a line for each bound */
function sloLines(checks, pointsAt) {
  const drawn = checks.filter(({ metric, bound }) => metric === "ttft" && bound !== null);
  const bounds = drawn.map((check) => [check.usual ? `${check.rule} in ${placeOfCheck(check)}` : check.rule, check.bound]);
  return [...new Map(bounds)].map(([rule, bound]) => ({ label: `SLO: ${rule}`, faint: true, points: pointsAt(bound) }));
}

/** @param {object} check @returns {string} */
function statusOfCheck({ met, target, region }) {
  if (met) return "ok";
  return cellsOf(summary, target, region)[0]?.status === "no_data" ? "no_data" : "missed";
}

function showSlos() {
  const checks = summary.slo ?? [];
  const hasUsual = checks.some(({ usual }) => usual);
  const columns = ["result", "rule", "region", "value", ...(hasUsual ? ["against the usual"] : [])];
  const rows = checks.map((check) => [
    check.met === null ? "○ not judged" : mark(statusOfCheck(check)),
    check.rule,
    placeOfCheck(check),
    check.value === null ? "no value" : `${figure(check.value)} ${check.unit}`,
    ...(hasUsual ? [check.usual?.text ?? ""] : []),
  ]);
  const note = "A failed or unsent request counts as infinitely slow; an open loop is timed from when each was due.";
  if (rows.length > 0) card("SLOs", "wide words", table(columns, rows), element("p", "note", note));
}

/** @param {Row[]} regions */
function showDistribution(regions) {
  const series = regions.map(({ label, group }, style) => ({
    label,
    style,
    points: (group.ttft_curve ?? []).map(([percent, ms]) => ({ x: ms, y: percent })),
  }));
  series.push(...sloLines(summary.slo ?? [], (x) => [0, 100].map((y) => ({ x, y }))));
  plot("How long people waited for a first token", series, {
    x: "TTFT (ms)",
    y: "% of answers begun",
    yMax: 100,
    note: "Further left is faster.",
  });
}

/** @param {Row[]} regions */
function showBreakdown(regions) {
  const known = regions.filter(({ group }) => group.ok > 0);
  if (known.length === 0) return;
  const parts = ["network", "queue", "prefill", "unattributed"].map((name) => {
    const isEstimated = known.some(({ group }) => group.ttft_breakdown[`${name}_source`] === "estimated");
    const values = known.map(({ group }) => group.ttft_breakdown[`${name}_ms`]);
    return { label: isEstimated ? `${name} (estimated)` : name, values };
  });
  const reasons = new Set(known.map(({ group }) => NO_ESTIMATE[group.ttft_breakdown.unknown_reason]).filter(Boolean));
  const note = [
    "Unattributed is the server's fixed cost, distance behind a CDN, and what the data cannot tell.",
    ...[...reasons].map((reason) => `No estimate: ${reason}.`),
  ].join(" ");
  stackedBars(chartCard("Where the wait goes", note), known.map(({ label }) => label), parts);
}

/** @param {Row[]} rows @param {string} key @param {string} suffix @param {number} firstStyle @returns {object[]} */
function overTime(rows, key, suffix, firstStyle) {
  return rows.map(({ label, group }, index) => ({
    label: label === "all" ? suffix : `${label} ${suffix}`,
    style: firstStyle + index,
    points: (group.timeline ?? []).map((point) => ({ x: point.at_s, y: point[key] })),
  }));
}

/** @param {Row[]} regions */
function showTimelines(regions) {
  const totals = totalsOf(summary);
  const servers = targetsOf(summary).map(([name, groups]) => ({
    label: `${name || "server"}'s own`,
    group: groups.server_metrics ?? {},
  }));
  const x = "seconds since the start";
  const count = regions.length;
  const medians = count > 2 ? [] : overTime(regions, "ttft_p50_ms", "p50", count);
  const ttft = [...overTime(regions, "ttft_p95_ms", "p95", 0), ...medians];
  plot("TTFT over time", [...ttft, ...overTime(servers, "ttft_ms", "mean", ttft.length)], { x, y: "TTFT (ms)" });
  const load = [["in_flight", "in flight"], ["requests_per_s", "started/s"], ["errors_per_s", "errors/s"]];
  const loads = load.flatMap(([key, name], index) => overTime(totals, key, name, index * totals.length));
  plot("Load over time", [...loads, ...overTime(servers, "waiting", "queue", loads.length)], { x, y: "requests" });
  plot("The server's KV cache", overTime(servers, "cache_use", "use", 0), { x, y: "share in use", yMax: 1 });
}

/** @param {string} dimension @param {string} title @param {string} x @param {function(string, object): number} place */
function showTtftBy(dimension, title, x, place) {
  const series = targetsOf(summary).flatMap(([target, groups], index) =>
    ["p50", "p95"].map((percentile, offset) => ({
      label: `${target} ${percentile}`,
      style: 2 * index + offset,
      points: Object.entries(groups[dimension] ?? {})
        .map(([name, group]) => ({ x: place(name, group), y: group.ttft_ms[percentile] }))
        .filter((point) => point.x !== null),
    })),
  );
  plot(title, series, { x, y: "TTFT (ms)", isCount: true });
}

/** @param {Row[]} rows */
function showErrors(rows) {
  const texts = rows.flatMap(({ label, group }) => {
    const place = label === "all" ? "" : ` (${label})`;
    const examples = Object.entries(group.error_examples);
    return examples.map(([cause, { count, message }]) => `${figure(count)} × ${cause}${place}: ${message}`);
  });
  listCard("Errors", texts);
}

function showRun() {
  const regions = rowsOf(summary, "regions");
  const isMerged = regions.length > targetsOf(summary).length;
  const marked = regions.map(({ label, group, target, name }) => ({
    label: labelWithTrouble(label, cellsOf(summary, target, name)),
    group,
  }));
  const rows = isMerged || regions.length === 0 ? [...marked, ...totalsOf(summary)] : marked;
  const note = "Times in ms. TTFT is the wait for the first token; TPOT and ITL are the time for each further one.";
  card("Regions", "wide", groupTable("region", rows), element("p", "note", note));
  showFindings();
  showDistribution(regions);
  showBreakdown(regions);
  showTimelines(regions);
  showTtftBy("lengths", "TTFT by prompt length", "input tokens", (_, group) => group.input_tokens.mean);
  showTtftBy("turns", "TTFT by turn", "turn", Number);
  showSlos();
  for (const [dimension, name] of [["stages", "stage"], ["parts", "part"], ["cache", "cache"]]) {
    const slices = rowsOf(summary, dimension);
    if (slices.length > 0) card(`By ${name}`, "wide", groupTable(name, slices));
  }
  showErrors(totalsOf(summary));
}

/** @param {function(object): Row[]} rowsIn @param {function(object, object): number} place @returns {object[]} */
function sweepCurves(rowsIn, place) {
  const steps = summary.sweep.steps ?? [];
  const series = new Map();
  for (const step of steps) {
    for (const { label, group } of rowsIn(step)) {
      if (!series.has(label)) series.set(label, { label, style: series.size, points: [] });
      series.get(label).points.push({ x: place(step, group), y: group.ttft_ms.p95 });
    }
  }
  const curves = [...series.values()];
  const right = Math.max(0, ...curves.flatMap(({ points }) => points.map(({ x }) => x)));
  const checks = steps.flatMap((step) => step.slo ?? []).filter(({ percentile }) => percentile === 95);
  return [...curves, ...sloLines(checks, (y) => [0, right].map((x) => ({ x, y })))];
}

/** @param {object} step @param {Row} row of one of its targets @returns {HTMLElement} */
function stepLabel(step, { label, target }) {
  const cells = cellsOf(step, target, "");
  if (!step.is_conclusive) return element("span", "", `${label} (cut short)`);
  if (cells.some(({ status }) => status !== "ok")) return labelWithTrouble(label, cells);
  return element("span", "", `${label} `, step.slo?.length ? mark("ok") : "");
}

/** @param {object} step @returns {Row[]} */
function stepRows(step) {
  return totalsOf(step).map((row) => ({ ...row, label: `${step.value}${row.label.slice("all".length)}` }));
}

/** @param {string} parameter @param {object[]} steps */
function showSteps(parameter, steps) {
  const rows = steps.flatMap((step) => stepRows(step).map((row) => ({ label: stepLabel(step, row), group: row.group })));
  const note = "Times in ms, over all regions. Percentiles leave failed requests out; an SLO counts them as infinitely slow.";
  card("Steps", "wide", groupTable(parameter, rows), element("p", "note", note));
}

function showSweep() {
  const { parameter, steps = [] } = summary.sweep;
  const y = "TTFT p95 (ms)";
  const tradeOff = sweepCurves(totalsOf, (_, group) => group.output_tokens_per_s);
  const byRegion = sweepCurves((step) => rowsOf(step, "regions"), (step) => step.value);
  plot("Latency against throughput", tradeOff, { x: "output tokens/s", y });
  plot(`Latency by ${parameter}`, byRegion, { x: parameter, y, isCount: parameter !== "rate" });
  showSteps(parameter, steps);
  showFindings();
  showErrors(steps.flatMap(stepRows).map(({ label, group }) => ({ label: `${parameter} ${label}`, group })));
}

function showMethod() {
  const list = element("dl", "");
  for (const { label, text } of data.heading) list.append(element("dt", "", label), element("dd", "", text));
  const section = card("How it was measured", "wide", list);
  if (summary.run.spec) {
    const spec = element("pre", "", JSON.stringify(summary.run.spec, null, 2));
    section.append(element("details", "", element("summary", "", "The spec"), spec));
  }
  if (data.omitted.length > 0) {
    const note = `Left out to keep this file small: ${data.omitted.join(", ")}. The JSON summary has them.`;
    section.append(element("p", "note", note));
  }
}

showHeadline();
if (summary.sweep) showSweep();
else showRun();
showMethod();

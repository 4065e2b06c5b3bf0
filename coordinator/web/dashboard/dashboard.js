// Draws the dashboard of `serve`, and keeps it up to date.
/* global ask, card, element, figure, heatMap, linkTo, main, mark, table, utcTime */
"use strict";

const REFRESH_MS = 1000;
const HISTORY_REFRESH_MS = 60000;
const RUNS_SHOWN = 15;
const PROBLEMS_SHOWN = 20;
const ANSWER_TIMEOUT_MS = 10000;
const OPEN_SLOTS = { waiting: ["ran", "◌", "waiting to start"], running: ["ran", "◐", "in progress"] };

const headline = element("h1", "", "Connecting…");
const fleetSize = element("p", "note");
const panels = { problems: element("div", "listing"), live: element("div", ""), history: element("div", "") };
const banner = main.appendChild(element("section", "wide verdict", element("p", "note", "ttfleet"), headline, panels.problems, fleetSize));
const choices = {};
const drawn = new Map();
const liveRuns = new Map();
let historyAskedAt = -Infinity;
let endedRuns = "";

/** Redraws a panel only if what it shows has changed. @param {string} name @param {*} facts @param {function(*): Node[]} draw */
function update(name, facts, draw) {
  const text = JSON.stringify(facts);
  if (drawn.get(name) === text) return;
  drawn.set(name, text);
  const scrolled = panels[name].querySelector(".scroll")?.scrollLeft ?? 0;
  panels[name].replaceChildren(...draw(facts));
  panels[name].querySelector(".scroll")?.scrollTo(scrolled, 0);
}

/** @param {string[]} columns @param {(Node|string)[][]} rows @param {string} hint @returns {Node[]} */
function tableOrHint(columns, rows, hint) {
  return [rows.length > 0 ? table(columns, rows) : element("p", "note", hint)];
}

/** @param {object} problem @returns {(Node|string)[]} */
function problemCells(problem) {
  const run = problem.run === null ? [] : [linkTo(`runs/${problem.run}/report?format=html`, `run ${problem.run}`), ": "];
  return [
    element("span", problem.is_fault ? "missed" : "skipped", problem.label),
    element("span", "wraps", problem.subject),
    problem.since === null ? "–" : utcTime(problem.since),
    problem.alert ?? "–",
    element("span", "wraps", ...run, problem.cause),
  ];
}

/** @param {object[]} problems @returns {Node[]} */
function drawProblems(problems) {
  if (problems.length === 0) return [];
  const listing = table(["problem", "where", "since (UTC)", "alert", "cause"], problems.slice(0, PROBLEMS_SHOWN).map(problemCells));
  const more = problems.length - PROBLEMS_SHOWN;
  return more > 0 ? [listing, element("p", "note", `And ${figure(more)} more, which \`ttfleet status --all\` lists.`)] : [listing];
}

/** @param {object[]} departed @returns {Node[]} */
function drawDeparted(departed) {
  const rows = departed.map(({ name, region, last_seen_at: lastSeen, state, reason }) => [
    name,
    region,
    utcTime(lastSeen),
    element("span", "wraps", state === "replaced" ? `${reason}; replaced` : reason),
  ]);
  return rows.length > 0 ? [element("h3", "", "Agents that left"), table(["agent", "region", "last seen (UTC)", "why"], rows)] : [];
}

/** @param {{agents: object[], departed: object[]}} fleet @returns {Node[]} */
function drawAgents({ agents, departed }) {
  const rows = agents.map((agent) => [
    agent.name,
    agent.region,
    agent.timezone ?? "–",
    agent.clock_error_ms === null ? "–" : `±${figure(Math.max(0.01, agent.clock_error_ms))} ms`,
    figure(agent.runs),
    figure(agent.in_flight),
    `${Math.round(100 * agent.cpu)}%`,
  ]);
  const columns = ["agent", "region", "time zone", "clock error", "runs", "in flight", "CPU"];
  const hint = "No agent is connected. Start ttfleet-agent, or give serve --local-agent.";
  return [...tableOrHint(columns, rows, hint), ...drawDeparted(departed)];
}

/** @param {object} slot @returns {HTMLElement} */
function slotMark(slot) {
  const outcome = slot.met === null ? ["ran", "●", "ran"] : slot.met ? ["met", "✓", "met its SLO"] : ["missed", "✗", "missed its SLO"];
  const [className, sign, words] = slot.state === "ran" ? outcome : (OPEN_SLOTS[slot.state] ?? ["skipped", "○", slot.skipped]);
  const title = `${utcTime(slot.due_at)} UTC: ${slot.run === null ? "" : `run ${slot.run} `}${words}`;
  return Object.assign(element("span", className, sign), { title });
}

/** @param {object} schedule @returns {HTMLElement} */
function scheduleState(schedule) {
  if (schedule.problem) return element("span", "missed wraps", schedule.problem);
  return schedule.misses_slo ? element("span", "missed", `${schedule.state}, misses its SLO`) : element("span", "", schedule.state);
}

/** @param {object[]} schedules @returns {Node[]} */
function drawSchedules(schedules) {
  const rows = schedules.map((schedule) => [
    schedule.name,
    element("span", "wraps", schedule.when),
    scheduleState(schedule),
    schedule.next[0] ?? "–",
    figure(schedule.runs),
    figure(schedule.skips),
    element("span", "slots", ...schedule.slots.map(slotMark)),
  ]);
  const columns = ["schedule", "when", "state", "next", "runs", "skips", "latest slots"];
  return tableOrHint(columns, rows, "No schedule yet. `ttfleet schedule add` makes one.");
}

/** @param {object} run @returns {Node|string} */
function runStatus({ status }) {
  return status === null || status === "ok" ? (status ?? "–") : mark(status);
}

/** @param {object[]} runs @returns {Node[]} */
function drawPastRuns(runs) {
  const rows = runs.map((run) => [
    linkTo(`runs/${run.id}/report?format=html`, `run ${run.id}`),
    run.shared_with.length > 0 ? `${run.name} (shared)` : run.name,
    utcTime(run.started_at),
    element("span", run.state === "complete" ? "" : "missed wraps", run.reason ? `${run.state}: ${run.reason}` : run.state),
    runStatus(run),
    figure(run.requests),
    figure(run.ok),
  ]);
  return tableOrHint(["report", "name", "started (UTC)", "state", "status", "requests", "ok"], rows, "No run has ended yet.");
}

/** Its button stays in place between updates, so that no click is lost. @param {object} run @returns {object} */
function newLiveRun(run) {
  const button = element("button", "", "Stop");
  const view = { button, bar: element("progress", ""), text: element("p", "note"), rows: element("div", "") };
  button.addEventListener("click", () => {
    button.disabled = true;
    ask(`runs/${run.id}/stop`, "POST").catch(({ message }) => Object.assign(button, { disabled: false, title: message }));
  });
  const title = element("h3", "", linkTo(`runs/${run.id}/report?format=html`, `run ${run.id}`), ` · ${run.name}`);
  view.node = element("div", "live", element("div", "beside", title, button), view.bar, view.text, view.rows);
  panels.live.append(view.node);
  return view;
}

/** @param {object} view @param {?object} progress */
function showProgress(view, progress) {
  const rows = progress?.rows ?? [];
  const hasTargets = rows.some(({ target }) => target !== rows[0].target);
  const wait = rows.some((row) => "e2e_p50_ms" in row) ? "e2e" : "ttft";
  const cells = (row) => [
    hasTargets ? `${row.region} / ${row.target}` : row.region,
    ...[row[`${wait}_p50_ms`], row[`${wait}_p95_ms`], row.ended].map(figure),
    element("span", row.failed > 0 ? "missed" : "", figure(row.failed)),
  ];
  const columns = ["region", `${wait.toUpperCase()} p50`, "p95", "done", "errors"];
  view.bar.value = progress?.fraction ?? 0;
  const unit = rows.length > 0 ? ". Times are in ms, over the latest requests." : "";
  view.text.textContent = progress ? `${progress.text}${unit}` : "Another process drives this run.";
  view.rows.replaceChildren(...(rows.length > 0 ? [table(columns, rows.map(cells))] : []));
}

/** @param {object[]} runs @param {boolean} isReadOnly */
function showLiveRuns(runs, isReadOnly) {
  for (const [id, view] of liveRuns) {
    if (runs.some((run) => run.id === id)) continue;
    view.node.remove();
    liveRuns.delete(id);
  }
  for (const run of runs) {
    if (!liveRuns.has(run.id)) liveRuns.set(run.id, newLiveRun(run));
    liveRuns.get(run.id).button.hidden = isReadOnly;
    showProgress(liveRuns.get(run.id), run.progress);
  }
  panels.live.parentElement.hidden = runs.length === 0;
}

async function refreshHistory() {
  const { name, ...others } = Object.fromEntries(Object.entries(choices).map(([key, { value }]) => [key, value]));
  const query = new URLSearchParams(others);
  const askedAt = performance.now();
  historyAskedAt = askedAt;
  choices.percentile.disabled = others.metric === "errors";
  if (choices.percentile.disabled) query.delete("percentile");
  const failed = ({ message }) => ({ error: message });
  const history = name ? await ask(`history/${encodeURIComponent(name)}?${query}`).catch(failed) : { error: "No run yet." };
  if (askedAt !== historyAskedAt) return;
  update("history", history, () => (history.error ? [element("p", "note", history.error)] : heatMap(history)));
}

/** @param {string} key @param {string} label @param {Object<string, string>} texts by value @returns {HTMLElement} */
function choice(key, label, texts) {
  choices[key] = element("select", "", ...Object.entries(texts).map(([value, text]) => new Option(text, value)));
  choices[key].addEventListener("change", refreshHistory);
  return element("label", "", `${label} `, choices[key]);
}

/** @returns {HTMLElement} */
function historyChoices() {
  const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const metrics = { ttft: "TTFT (ms)", e2e: "end-to-end (ms)", tpot: "TPOT (ms)", itl: "ITL (ms)", errors: "errors (%)" };
  return element(
    "div",
    "choices",
    choice("name", "Test", {}),
    choice("metric", "Metric", metrics),
    choice("percentile", "Percentile", { p95: "p95", p50: "p50", p99: "p99" }),
    choice("by", "By", { hour: "hour", weekday: "weekday", day: "day", week: "week" }),
    choice("timezone", "Time zone", { UTC: "UTC", local: "each region's own", [browserZone]: browserZone }),
    choice("from", "Last", { "30d": "30 days", "7d": "7 days", "1d": "day", "365d": "year" }),
  );
}

/** A schedule's name comes first. @param {string[]} names @param {object[]} schedules @param {object[]} past */
function offerHistory(names, schedules, past) {
  const offered = [...choices.name.options].map(({ value }) => value);
  const isScheduled = (name) => schedules.some((schedule) => schedule.name === name);
  const fresh = names.filter((name) => !offered.includes(name)).sort((one, other) => isScheduled(other) - isScheduled(one));
  choices.name.append(...fresh.map((name) => new Option(name, name)));
  const ended = past.filter(({ name }) => name === choices.name.value).map(({ id }) => id).join();
  const isStale = ended !== endedRuns && (endedRuns === "" || performance.now() - historyAskedAt > HISTORY_REFRESH_MS);
  if (historyAskedAt > -Infinity && !isStale) return;
  endedRuns = ended;
  refreshHistory();
}

/** @param {number} count @param {string} noun @returns {string} */
function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {{status: string, text: string, problems: object[]}} status as GET /status gives it */
function showStatus({ status, text, problems }) {
  const looks = { ok: "good", failing: "bad" };
  headline.textContent = text;
  banner.className = `wide verdict ${looks[status] ?? ""}`;
  update("problems", problems, drawProblems);
}

/** @param {object[]} agents @param {object[]} live @param {boolean} isReadOnly */
function showFleetSize(agents, live, isReadOnly) {
  const regions = new Set(agents.map(({ region }) => region));
  const size = `${counted(agents.length, "agent")} in ${counted(regions.size, "region")}, ${counted(live.length, "live run")}.`;
  fleetSize.textContent = isReadOnly ? `${size} Your token is read-only.` : size;
}

async function refresh() {
  const paths = ["status", "access", "agents", "runs?live=true", "runs", "schedules?limit=12"];
  const [status, access, fleet, going, { runs, names }, { schedules }] = await Promise.all(paths.map((path) => ask(path)));
  const live = going.runs.filter(({ parent, progress }) => parent === null || progress);
  const past = runs.filter(({ parent, state }) => parent === null && state !== "running" && state !== "waiting").reverse();
  showStatus(status);
  showFleetSize(fleet.agents, live, access.read_only);
  showLiveRuns(live, access.read_only);
  update("agents", fleet, drawAgents);
  update("schedules", schedules, drawSchedules);
  update("past", past.slice(0, RUNS_SHOWN), drawPastRuns);
  offerHistory(names, schedules, past);
}

/** @param {{message: string}} cause */
function showNoAnswer({ message }) {
  showStatus({ status: "failing", text: `No answer from serve (${message}). What follows may be old.`, problems: [] });
}

/** A serve that hangs must not leave "All is well" on the page. */
async function keepRefreshing() {
  const overdue = setTimeout(showNoAnswer, ANSWER_TIMEOUT_MS, { message: `${ANSWER_TIMEOUT_MS / 1000} s have passed` });
  await refresh().catch(showNoAnswer);
  clearTimeout(overdue);
  if (banner.isConnected) setTimeout(keepRefreshing, REFRESH_MS);
}

document.title = "ttfleet";
card("Live runs", "wide", panels.live).hidden = true;
card("History", "wide", historyChoices(), panels.history);
for (const [name, title] of Object.entries({ schedules: "Schedules", agents: "Agents", past: "Past runs" })) {
  panels[name] = element("div", "");
  card(title, "wide listing", panels[name]);
}
keepRefreshing();

// Draws the page of `history --format html`.
/* global card, data, heatMap, historyTitle */
"use strict";

document.title = `${data.name} · ttfleet`;
card(`${data.name}: ${historyTitle(data)}`, "wide", ...heatMap(data));

// Helpers for both pages. Names come from users, so they only ever become text nodes.
"use strict";
const getElement = (id) => document.getElementById(id);
const data = JSON.parse(getElement("data").textContent);
const COLORS = { road: "#2e8b62", driving: "#2f74c0", away: "#e08a1e", unknown: "#8a94a0", alert: "#cf2e3c" };
const TEXT_COLOR = "#1c2530", MUTED_COLOR = "#566270", GRID_COLOR = "#edf0f3";

const makeFormatter = (format) => (value) => (value == null ? "–" : format(value));
const formatPercent = makeFormatter((fraction) => `${(100 * fraction).toFixed(1)}%`);
const formatSeconds = makeFormatter((s) => `${s.toFixed(s < 100 ? 2 : 0)} s`);
const formatDecimal = makeFormatter((value) => value.toFixed(1));
const formatRatio = makeFormatter((value) => value.toFixed(2));
const formatName = makeFormatter((name) => name.replaceAll("_", " "));

function formatTime(time, digits = 0) {
  const s = +Math.abs(time).toFixed(digits), minutes = Math.floor(s / 60);
  const head = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${`${minutes % 60}`.padStart(2, "0")}`;
  return `${time < 0 ? "-" : ""}${head}:${(s % 60).toFixed(digits).padStart(digits ? 3 + digits : 2, "0")}`;
}

function createElement(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

const createButton = (onclick, ...children) => Object.assign(createElement("button", ...children), { onclick });
const createSpan = (className, ...children) => Object.assign(createElement("span", ...children), { className });
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function fillTable(id, header, rows, emptyText = "None") {
  const createRow = (tag, cells) => createElement("tr", ...cells.map((cell) => createElement(tag, cell)));
  const body = createElement("tbody");
  for (const cells of rows.length ? rows : [[emptyText]]) body.append(createRow("td", cells));
  getElement(id).append(createElement("thead", createRow("th", rows.length ? header : [])), body);
}

/** Fills the section "agreement". `describeInterval` returns the first cell of a disagreement's row. */
function renderAgreement(agreement, isCorrected, describeInterval) {
  getElement("agreement").hidden = !agreement;
  if (!agreement) return;
  getElement("kappa").textContent = `Cohen's kappa is ${formatRatio(agreement.kappa)} by zone and ` +
    `${formatRatio(agreement.off_road_kappa)} for on or off the road. The zones agree for ${formatPercent(agreement.share)} ` +
    `of the ${formatSeconds(agreement.compared_s)} compared.${isCorrected ? " LIPE's zones include the corrections." : ""}`;
  const rows = Object.entries(agreement.confusion_s), names = rows.map(([name]) => name);
  fillTable("confusion", ["Reference", ...names.map(formatName)], rows.map(([name, row]) => [formatName(name),
    ...names.map((column) => (row[column] ? createSpan(column === name ? "pass" : "fail", formatDecimal(row[column])) : "·"))]));
  fillTable("disagreements", ["Start", "Duration", "Reference", "LIPE"], agreement.disagreements.map((row) =>
    [describeInterval(row), formatSeconds(row.end_s - row.start_s), formatName(row.reference), formatName(row.zone)]));
}

// The tables and plots of study.html. A trial is one participant's performance of one task.
const { trials, verdicts, limits } = data;
const trialsByTask = Map.groupBy(trials, (trial) => trial.task);
const LABEL_WIDTH = 130, ROW_HEIGHT = 34, AXIS_HEIGHT = 22, MAX_LABEL_LENGTH = 20;
const AWAY_COLORS = ["#e08a1e", "#b5482a", "#e9c046", "#7a5cc0", "#d9789f", "#8a5a2b", "#4d3a78"];
const DRIVING_COLORS = ["#2f74c0", "#7db4e6", "#1b3f73", "#4cb5bd"];
const PALETTES = { road: [COLORS.road, "#7fc0a0"], driving: DRIVING_COLORS, away: AWAY_COLORS, unknown: ["#59626d", "#c5ccd4"] };

function createShape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const createTooltip = (text) => createShape("title", {}, text);

function getMedian(values) {
  const sorted = values.toSorted((a, b) => a - b), middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** Returns a chart with a row for each task and an axis from 0. `drawRow(trials, x, y)` returns a row's shapes. */
function createChart(label, width, maximum, formatTick, drawRow) {
  const magnitude = 10 ** Math.floor(Math.log10(maximum / 5));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= maximum / 5 - 1e-9), tickCount = Math.ceil(maximum / step - 1e-9);
  const x = (value) => LABEL_WIDTH + (width - LABEL_WIDTH - 20) * value / (tickCount * step), bottom = trialsByTask.size * ROW_HEIGHT;
  const chart = createShape("svg", { viewBox: `0 0 ${width} ${bottom + AXIS_HEIGHT}`, role: "img", "aria-label": label });
  for (let tick = 0; tick <= tickCount; tick++) {
    const value = tick * step;
    chart.append(createShape("line", { x1: x(value), x2: x(value), y2: bottom, stroke: "#dde2e8" }),
      createShape("text", { x: x(value), y: bottom + 15, "text-anchor": "middle", fill: MUTED_COLOR }, formatTick(value)));
  }
  [...trialsByTask].forEach(([task, taskTrials], row) => {
    const y = (row + 0.5) * ROW_HEIGHT, name = task.length > MAX_LABEL_LENGTH ? `${task.slice(0, MAX_LABEL_LENGTH - 1)}…` : task;
    chart.append(createShape("text", { y: y + 4, fill: TEXT_COLOR }, name, createTooltip(task)), ...drawRow(taskTrials, x, y));
  });
  return chart;
}

function createDotPlot(label, column, metColumn, limit, isFraction) {
  const format = isFraction ? formatPercent : formatSeconds;
  const formatTick = (value) => (isFraction ? `${+(100 * value).toPrecision(3)}%` : `${+value.toPrecision(3)} s`);
  const maximum = trials.reduce((highest, trial) => Math.max(highest, trial[column] ?? 0), 1.1 * limit);
  const chart = createChart(label, 500, maximum, formatTick, (taskTrials, x, y) => {
    const measured = taskTrials.filter((trial) => trial[column] != null), evaluated = measured.filter((trial) => !trial.no_verdict_reason);
    const shapes = measured.map((trial, index) => {
      const isOver = metColumn ? trial[metColumn] === 0 : trial[column] > limit, color = isOver ? COLORS.alert : COLORS.driving;
      const offset = 22 * ((index * 0.618 + 0.5) % 1 - 0.5); // Spreads equal values apart.
      return createShape("circle", { cx: x(trial[column]), cy: y + offset, r: 3.5, stroke: color, fill: color, "fill-opacity": trial.no_verdict_reason ? 0 : 0.55 },
        createTooltip(`${trial.participant}: ${format(trial[column])}`));
    });
    const drawLine = (value, halfHeight, style) => createShape("line", { x1: x(value), x2: x(value), y1: y - halfHeight, y2: y + halfHeight, ...style });
    shapes.push(drawLine(limit, ROW_HEIGHT / 2, { stroke: COLORS.alert, "stroke-dasharray": "4 4.5" }));
    if (evaluated.length) shapes.push(drawLine(getMedian(evaluated.map((trial) => trial[column])), 13, { stroke: TEXT_COLOR, "stroke-width": 2 }));
    return shapes;
  });
  return createElement("div", createElement("h3", label), chart);
}

function renderZones() {
  const kinds = new Map(trials.flatMap((trial) => trial.zones.map(([name, kind]) => [name, kind])));
  const colors = new Map(Object.entries(PALETTES).flatMap(([kind, palette]) =>
    [...kinds.keys()].filter((name) => kinds.get(name) === kind).sort().map((name, index) => [name, palette[index % palette.length]])));
  for (const [name, color] of colors) {
    const swatch = createSpan("swatch");
    swatch.style.background = color;
    getElement("legend").append(swatch, formatName(name), " ");
  }
  getElement("zones").append(createChart("Share of each task's time by zone", 1000, 1, (value) => `${Math.round(100 * value)}%`, (taskTrials, x, y) => {
    const rows = taskTrials.flatMap((trial) => trial.zones), sumSeconds = (items) => items.reduce((sum, item) => sum + item[2], 0);
    let end = 0;
    return [...colors].flatMap(([name, fill]) => {
      const fraction = sumSeconds(rows.filter((row) => row[0] === name)) / sumSeconds(rows), start = end;
      if (!fraction) return [];
      end += fraction;
      return createShape("rect", { x: x(start), y: y - 12, width: x(end) - x(start), height: 24, fill }, createTooltip(`${formatName(name)}: ${formatPercent(fraction)}`));
    });
  }));
}

function renderStudy() {
  const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  document.title = getElement("title").textContent = `Glance study: ${data.title}`;
  getElement("summary").textContent = `${formatCount(new Set(trials.map((trial) => trial.participant)).size, "participant")} and ` +
    `${formatCount(trialsByTask.size, "task")}.${data.minSpeedKmh ? ` Time below ${data.minSpeedKmh} km/h is left out.` : ""}`;
  fillTable("verdicts", ["Task", "Participants", "At most 15% over 2 s", "Mean at most 2 s", "Total at most 12 s", "Required", "Verdict"], verdicts.map((row) =>
    [row.task, row.participants, ...[row.long_glances_met, row.mean_glance_met, row.total_met].map((count) => `${count} of ${row.evaluated}`),
      row.required, createSpan(row.verdict, row.verdict)]));
  getElement("plots").append(
    createDotPlot("Total time off the road", "off_road_total_s", "total_met", limits.total_s, false),
    createDotPlot("Mean glance off the road", "off_road_mean_s", "mean_glance_met", limits.mean_glance_s, false),
    createDotPlot("Glances over 2 s (the limit's count is rounded up)", "long_glance_share", "long_glances_met", limits.long_glance_share, true),
    createDotPlot("Missing data", "missing_share", null, limits.missing_share, true));
  renderZones();
  const markResult = (text, met) => createSpan(met === 0 ? "fail" : "", text);
  fillTable("trials", ["Participant", "Task", "Duration", "Glances off the road", "Over 2 s", "Mean", "Total", "Missing", "Criteria"], trials.map((trial) =>
    [trial.participant, trial.task, formatSeconds(trial.duration_s), trial.off_road_count ?? "–", markResult(trial.long_glance_count ?? "–", trial.long_glances_met),
      markResult(formatSeconds(trial.off_road_mean_s), trial.mean_glance_met), markResult(formatSeconds(trial.off_road_total_s), trial.total_met),
      formatPercent(trial.missing_share), trial.no_verdict_reason ? `No result: ${trial.no_verdict_reason}` : markResult(trial.all_met ? "met" : "not met", trial.all_met)]));
  renderAgreement(data.agreement, trials.some((trial) => trial.corrected_s > 0), (row) => `${row.source} at ${formatTime(row.start_s, 1)}`);
}

renderStudy();

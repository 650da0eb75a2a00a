// The timeline of report.html: a lane for each kind of alert and each zone, then the curves.
const ZONES = data.timeline.zones, LEVELS = data.timeline.levels;
const FULL_RANGE = [metrics.start_s, metrics.start_s + metrics.duration_s], LABEL_WIDTH = 110, LANE_HEIGHT = 22, CURVE_HEIGHT = 56;
const MAX_CLICK_DISTANCE_PX = 4, ALERT_NAMES = Object.keys(metrics.alert_counts);
const GLANCES = data.timeline.glances.map(([zone, end], index, all) => ({ start: all[index - 1]?.[1] ?? FULL_RANGE[0], end, zone }));
const CURVES = [
  { label: "PERCLOS", column: 1, peak: metrics.eyes?.worst_minute_perclos, minScale: 0.15, format: formatPercent, color: "#7a5cc0" },
  { label: "Drowsiness", column: 2, peak: metrics.eyes?.highest_drowsiness, minScale: 1.5, format: formatDecimal, color: "#b0568f", threshold: 1 },
].filter((curve) => curve.peak != null);
/** What is drawn. review.js sets all but `view`, and the two callbacks. */
const timeline = { view: FULL_RANGE, glances: GLANCES, selection: null, playhead: null, onSelect() {}, onAlert() {} };

/** Returns the indices of the zones with a glance, in the order of their lanes. */
function getLaneZones() {
  const kinds = Object.keys(COLORS), getRank = (zone) => kinds.indexOf(ZONES[zone].kind);
  return [...new Set(timeline.glances.map((glance) => glance.zone))].sort((a, b) => getRank(a) - getRank(b) || a - b);
}

function drawTimeline(dragRange) {
  const zones = getLaneZones(), lanes = [...ALERT_NAMES, ...zones.map((zone) => ZONES[zone].name)], curveTop = lanes.length * LANE_HEIGHT;
  const { drawBox, drawText, width, height } = prepareCanvas("timeline", () => curveTop + CURVES.length * CURVE_HEIGHT + 22);
  const [from, to] = timeline.view, x = (time) => LABEL_WIDTH + (width - LABEL_WIDTH) * clamp((time - from) / (to - from), 0, 1);
  const drawBand = (color, start, end) => drawBox(color, x(start), 0, x(end) - x(start), height - 18);
  const step = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].find((s) => x(from + s) - LABEL_WIDTH > 64) ?? (to - from) / 4;
  for (let tick = Math.ceil(from / step); tick * step <= to && tick < from / step + 100; tick++) {
    drawBox(GRID_COLOR, x(tick * step), 0, 1, height - 18);
    if (x(tick * step) < width - 20) drawText(MUTED_COLOR, "center", formatTime(tick * step), x(tick * step), height - 8);
  }
  if (timeline.selection) drawBand("#f2c94c55", timeline.selection.start, timeline.selection.end);
  lanes.forEach((name, lane) => drawText(lane < ALERT_NAMES.length ? COLORS.alert : TEXT_COLOR, "left", formatName(name), 0, (lane + 0.5) * LANE_HEIGHT, LABEL_WIDTH - 6));
  for (const { start, end, zone } of timeline.glances) { // Glances thinner than a pixel add up as shades.
    if (end <= from || start >= to) continue;
    const top = (ALERT_NAMES.length + zones.indexOf(zone)) * LANE_HEIGHT + 4;
    drawBox(COLORS[ZONES[zone].kind], x(start), top, Math.max(x(end) - x(start), 0.25), LANE_HEIGHT - 8);
  }
  for (const { time_s: time, event } of metrics.alerts) {
    if (time >= from && time <= to) drawBox(COLORS.alert, x(time) - 2, ALERT_NAMES.indexOf(event) * LANE_HEIGHT + 2, 4, LANE_HEIGHT - 4);
  }
  CURVES.forEach(({ label, column, peak, minScale, format, color, threshold }, row) => {
    const maximum = Math.max(peak, minScale), bottom = curveTop + (row + 1) * CURVE_HEIGHT;
    const getHeight = (value) => 1 + (CURVE_HEIGHT - 10) * value / maximum;
    drawText(TEXT_COLOR, "left", label, 0, bottom - 30);
    drawText(MUTED_COLOR, "left", `0 to ${format(maximum)}`, 0, bottom - 14);
    LEVELS.forEach((sample, index) => {
      const [time] = sample, end = Math.min(LEVELS[index + 1]?.[0] ?? FULL_RANGE[1], time + 2.5); // Not across a gap.
      if (sample[column] == null || end <= from || time >= to) return;
      drawBox(color, Math.floor(x(time)), bottom, Math.ceil(x(end)) - Math.floor(x(time)), -getHeight(sample[column]));
    });
    if (threshold) drawBox(COLORS.alert, LABEL_WIDTH, bottom - getHeight(threshold), width - LABEL_WIDTH, 1);
  });
  if (timeline.playhead != null && timeline.playhead >= from && timeline.playhead <= to) drawBox(TEXT_COLOR, x(timeline.playhead) - 1, 0, 2, height - 18);
  if (dragRange) drawBand("#2f74c033", ...dragRange);
  getElement("range").textContent = `Showing ${formatTime(from)} to ${formatTime(to)}.`;
  getElement("whole").hidden = from === FULL_RANGE[0] && to === FULL_RANGE[1];
}

function setViewRange(from, to) {
  from = Math.max(from, FULL_RANGE[0]);
  to = Math.min(to, FULL_RANGE[1]);
  if (to - from >= 1) timeline.view = [from, to];
  drawTimeline();
}

function showAlert(time) {
  setViewRange(time - 20, time + 10);
  getElement("player").scrollIntoView({ block: "nearest" });
  timeline.onAlert(time);
}

function showInterval(interval) {
  setViewRange(interval.start - 10, interval.end + 10);
  getElement("player").scrollIntoView({ block: "nearest" });
  timeline.onSelect(interval);
}

/** Returns the item of `items` with the least `getDistance`, if that is at most `limit`. */
function findNearest(items, getDistance, limit = Infinity) {
  const nearest = items.reduce((best, item) => (getDistance(item) < getDistance(best) ? item : best), items[0]);
  return nearest && getDistance(nearest) <= limit ? nearest : undefined;
}

/** Selects the alert or glance of `lane` within `tolerance` seconds of `time`, or else the glance at `time`. */
function handleTimelineClick(time, lane, tolerance) {
  const alert = findNearest(metrics.alerts.filter(({ event }) => event === ALERT_NAMES[lane]), (item) => Math.abs(item.time_s - time), tolerance);
  if (alert) return showAlert(alert.time_s);
  const zone = getLaneZones()[lane - ALERT_NAMES.length], getDistance = ({ start, end }) => Math.max(start - time, time - end);
  timeline.onSelect(findNearest(timeline.glances.filter((glance) => glance.zone === zone), getDistance, tolerance) ?? findNearest(timeline.glances, getDistance));
}

function addTimelineListeners() {
  const canvas = getElement("timeline");
  const getTime = (offset) => timeline.view[0] + (timeline.view[1] - timeline.view[0]) * (offset - LABEL_WIDTH) / (canvas.clientWidth - LABEL_WIDTH);
  let anchor = null;
  const getDragRange = (event) => [getTime(anchor), getTime(event.offsetX)].sort((a, b) => a - b);
  canvas.onpointerdown = (event) => { anchor = event.offsetX; canvas.setPointerCapture(event.pointerId); };
  canvas.onpointermove = (event) => { if (anchor !== null) drawTimeline(getDragRange(event)); };
  canvas.onpointerup = (event) => {
    if (anchor === null) return;
    if (Math.abs(event.offsetX - anchor) > MAX_CLICK_DISTANCE_PX) setViewRange(...getDragRange(event));
    else handleTimelineClick(getTime(anchor), Math.floor(event.offsetY / LANE_HEIGHT), getTime(MAX_CLICK_DISTANCE_PX) - getTime(0));
  };
  canvas.onlostpointercapture = () => { anchor = null; drawTimeline(); };
  getElement("whole").onclick = () => setViewRange(...FULL_RANGE);
  addEventListener("resize", () => drawTimeline());
}

drawTimeline();
addTimelineListeners();

// The tables and the heat map of report.html.
const { metrics, heatmap } = data;

function renderMetrics() {
  const { off_road: off, eyes, data_loss: loss, nhtsa, alerts } = metrics, maxPerclos = eyes?.worst_minute_perclos;
  document.title = getElement("title").textContent = `Glance report: ${data.title}`;
  getElement("summary").textContent = `${formatTime(metrics.duration_s)} of driving in ${metrics.frames} frames. ` +
    (metrics.road ? "" : "The road was never found, so there are no zones and no distraction alerts. ") +
    (metrics.road?.guessed ? "That is too short to confirm the road, so the direction with the longest dwell is used. " : "") +
    (metrics.corrected_s ? `Corrections changed ${formatSeconds(metrics.corrected_s)}.` : "");
  for (const [label, value, note] of [
    ["Alerts", alerts.length, Object.entries(metrics.alert_counts).map(([n, c]) => `${c} ${formatName(n)}`).join(", ")],
    ["Eyes off the road", formatPercent(off?.share), !off ? "unknown without the road" : off.count ? `longest glance ${formatSeconds(off.longest_s)}` : "no glance away"],
    ["Percent Road Centre", formatPercent(metrics.road_centre_share), "70 to 80% is typical"],
    ["PERCLOS", formatPercent(eyes?.perclos), maxPerclos != null ? `worst minute ${formatPercent(maxPerclos)}` : eyes ? "of the whole drive" : "no eyelid data"],
    ["Data loss", formatPercent(loss.share), "no face, or eyes occluded"],
  ]) {
    const tile = createElement("div", label, createElement("b", value), createElement("small", note));
    tile.className = "tile";
    getElement("tiles").append(tile);
  }
  const getGlanceCells = (z) => [z.count, formatSeconds(z.total_s), formatPercent(z.share), formatSeconds(z.mean_s), formatSeconds(z.longest_s),
    formatDecimal(z.per_minute), z.head_movements + z.eye_movements ? `${z.head_movements} / ${z.eye_movements}` : "–"];
  const zones = [...Object.entries(metrics.zones), ...(off ? [["all off the road", off]] : [])];
  fillTable("zones", ["Zone", "Glances", "Total", "Share", "Mean", "Longest", "Per minute", "Head / eyes only"],
    zones.map(([name, z]) => [formatName(name), ...getGlanceCells(z)]));
  fillTable("alerts", ["Time", "Alert", "Zone", "Moved"], alerts.map((alert) => {
    const link = createButton(() => showAlert(alert.time_s), formatTime(alert.time_s, 1));
    return [link, formatName(alert.event), formatName(alert.zone), formatName(alert.movement)];
  }));
  fillTable("transitions", ["From", "To", "Count"], metrics.transitions.map((t) => [formatName(t.from), formatName(t.to), t.count]));
  const criteria = nhtsa ? [
    ["Glances over 2 s (15%, rounded up)", `${nhtsa.long_glance_share.count} of ${off.count}`, nhtsa.long_glance_share.allowed_count, nhtsa.long_glance_share],
    ...[["Mean glance off the road", nhtsa.mean_glance_s], ["Total time off the road", nhtsa.total_s]].map(([label, criterion]) =>
      [label, formatSeconds(criterion.value), formatSeconds(criterion.limit), criterion]),
  ] : [];
  fillTable("nhtsa", ["Criterion", "Measured", "Limit", "Met"], criteria.map(([label, value, limit, { met }]) =>
    [label, value, limit, met ? createSpan("pass", "yes") : createSpan("fail", "no")]), `No verdict: ${metrics.no_verdict_reason}.`);
  renderAgreement(metrics.agreement, metrics.corrected_s > 0, (row) =>
    createButton(() => showInterval({ start: row.start_s, end: row.end_s }), formatTime(row.start_s, 1)));
  fillTable("eyes", [], [
    ["Blinks", eyes?.blinks ?? "–"], ["Blinks a minute", formatDecimal(eyes?.blinks_per_minute)],
    ["Closures longer than a blink", eyes?.closures ?? "–"], ["Longest closure", formatSeconds(eyes?.longest_closure_s)],
    ["Highest drowsiness level (alert at 1)", formatRatio(eyes?.highest_drowsiness)],
    ["No face", formatSeconds(loss.no_face_s)], ["Eyes occluded", formatSeconds(loss.eyes_hidden_s)],
  ]);
}

function prepareCanvas(id, getHeight) {
  const canvas = getElement(id), width = canvas.clientWidth, height = getHeight(width);
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
  const drawBox = (color, ...rectangle) => { context.fillStyle = color; context.fillRect(...rectangle); };
  const drawText = (color, align, ...args) => { context.fillStyle = color; context.textAlign = align; context.fillText(...args); };
  return { context, drawBox, drawText, width, height };
}

function drawHeatmap() {
  const [left, right] = heatmap.yaw_deg, [bottom, top] = heatmap.pitch_deg, MARGIN = 36;
  const getScale = (width) => (width - MARGIN) / (right - left);
  const { context, drawBox, drawText, width, height } = prepareCanvas("heat", (w) => getScale(w) * (top - bottom) + 20);
  const scale = getScale(width);
  const x = (yaw) => Math.round(MARGIN + (clamp(yaw, left, right) - left) * scale);
  const y = (pitch) => Math.round((top - clamp(pitch, bottom, top)) * scale);
  const getRectangle = ([yaw0, yaw1], [pitch0, pitch1]) => [x(yaw0), y(pitch1), x(yaw1) - x(yaw0), y(pitch0) - y(pitch1)];
  for (let angle = -75; angle < right; angle += 15) {
    drawText(MUTED_COLOR, "center", `${angle}°`, x(angle), height - 8);
    if (angle > bottom && angle < top) drawText(MUTED_COLOR, "right", `${angle}°`, MARGIN - 6, y(angle));
  }
  drawBox("#f4f6f8", ...getRectangle(heatmap.yaw_deg, heatmap.pitch_deg));
  const zones = heatmap.zones.map((zone) => [zone, getRectangle(zone.yaw_deg, zone.pitch_deg)]).reverse();
  for (const [zone, rectangle] of zones) { // The first zone wins where two overlap, so it is drawn last.
    drawBox("#fff", ...rectangle);
    drawBox(`${COLORS[zone.kind]}14`, ...rectangle);
    context.strokeStyle = COLORS[zone.kind];
    context.strokeRect(...rectangle);
  }
  const maximum = Math.max(...heatmap.cells.map((cell) => cell[2])), DYNAMIC_RANGE = 1000;
  for (const [pitch, yaw, time] of heatmap.cells) {
    const intensity = Math.log1p(DYNAMIC_RANGE * time / maximum) / Math.log1p(DYNAMIC_RANGE);
    drawBox(`hsl(${40 - 70 * intensity} 85% ${62 - 38 * intensity}% / ${Math.min(0.12 + 1.6 * intensity, 1)})`,
      ...getRectangle([yaw, yaw + heatmap.cell_deg], [pitch, pitch + heatmap.cell_deg]));
  }
  for (const [zone, [zoneX, zoneY, zoneWidth, zoneHeight]] of zones) {
    const outerRight = zoneX + zoneWidth / 2 > x(0) + 1; // Label the outer corner, which no other zone hides.
    const label = `${formatName(zone.name)} ${metrics.road ? formatPercent(metrics.zones[zone.name]?.share ?? 0) : ""}`;
    drawText(TEXT_COLOR, outerRight ? "right" : "left", label, outerRight ? zoneX + zoneWidth - 5 : zoneX + 5,
      zone.pitch_deg[1] > 10 ? zoneY + 11 : zoneY + zoneHeight - 10, zoneWidth - 10);
  }
}

renderMetrics();
drawHeatmap();
addEventListener("resize", drawHeatmap);

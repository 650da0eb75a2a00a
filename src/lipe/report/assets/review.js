// Review beside the video: plays the selected glance, relabels it and saves the corrections.
const ALERT_LEAD_S = 4, ALERT_TAIL_S = 2, MAX_VIEW_S = 60, LABEL_KEYS = [..."1234567890asdfghjkl"];
const FRAME_INTERVAL_S = metrics.duration_s / (metrics.frames - 1), TIME_TOLERANCE_S = 0.002;
const video = getElement("video");
const applied = data.timeline.corrections.map(([start, end, zone]) => ({ start, end, zone }));
const edits = [];
let stopTime = Infinity, hasUnsavedEdits = false;

/** Returns sorted, disjoint `spans` with `edit` in place of what it covers. */
function overlaySpan(spans, edit) {
  return [
    ...spans.filter((span) => span.start < edit.start).map((span) => ({ ...span, end: Math.min(span.end, edit.start) })),
    edit,
    ...spans.filter((span) => span.end > edit.end).map((span) => ({ ...span, start: Math.max(span.start, edit.end) })),
  ];
}

function getCorrections() {
  return edits.reduce(overlaySpan, applied);
}

function findGlance(time) {
  return timeline.glances.find((glance) => time < glance.end) ?? timeline.glances.at(-1);
}

function renderReview() {
  const { start, end } = timeline.selection;
  const glance = findGlance(start + TIME_TOLERANCE_S), zone = end <= glance.end + TIME_TOLERANCE_S ? glance.zone : null;
  getElement("selection").replaceChildren(createElement("b", zone === null ? "several zones" : formatName(ZONES[zone].name)),
    ` from ${formatTime(start, 2)} to ${formatTime(end, 2)} (${formatSeconds(end - start)})`);
  [...getElement("labels").children].forEach((button, index) => button.setAttribute("aria-pressed", index === zone));
  const count = getCorrections().length;
  getElement("edits").textContent = `${count} ${count === 1 ? "correction" : "corrections"}${hasUnsavedEdits ? ", not downloaded" : ""}`;
  getElement("undo").disabled = !edits.length;
  getElement("download").disabled = !count;
  drawTimeline();
}

function playRange(start, end) {
  video.currentTime = Math.max(start, 0) + TIME_TOLERANCE_S; // Rounding must not select the previous frame.
  stopTime = end - FRAME_INTERVAL_S / 2;
  video.play().catch(() => {}); // Rejected if paused at once, or if the file is unplayable, which `onerror` reports.
}

/** Pauses on the last frame of the range that `playRange` started. */
function stopAtRangeEnd() {
  if (video.currentTime < stopTime) return;
  video.pause();
  video.currentTime = stopTime;
  stopTime = Infinity;
}

function selectInterval({ start, end }) {
  timeline.selection = { start, end };
  const [from, to] = timeline.view, width = Math.min(to - from, MAX_VIEW_S);
  if (start < from || start >= to || to - from > MAX_VIEW_S) setViewRange(start - width / 3, start + 2 * width / 3);
  playRange(start, end);
  renderReview();
}

function stepGlance(direction, isOffRoadOnly) {
  const candidates = timeline.glances.filter(({ zone }) => !isOffRoadOnly || ["driving", "away"].includes(ZONES[zone].kind));
  const isBeyond = (glance) => direction * (glance.start - timeline.selection.start) > TIME_TOLERANCE_S;
  const glance = direction > 0 ? candidates.find(isBeyond) : candidates.findLast(isBeyond);
  if (glance) selectInterval(glance);
}

function stepFrame(direction) {
  video.pause();
  stopTime = Infinity;
  video.currentTime = clamp(video.currentTime + direction * FRAME_INTERVAL_S, 0, FULL_RANGE[1]);
}

/** Moves the selection's "start" or "end" to the video's position. The other edge moves if it must. */
function setSelectionEdge(edge) {
  const time = clamp(+video.currentTime.toFixed(3), ...FULL_RANGE), glance = findGlance(time), { start, end } = timeline.selection;
  const selection = edge === "start" ? { start: time, end: end > time ? end : glance.end } : { start: start < time ? start : glance.start, end: time };
  if (selection.end - selection.start > TIME_TOLERANCE_S) timeline.selection = selection;
  stopTime = Infinity;
  renderReview();
}

function applyEdits() {
  timeline.glances = edits.reduce(overlaySpan, GLANCES);
  hasUnsavedEdits = edits.length > 0;
  renderReview();
}

function relabelSelection(zone) {
  edits.push({ ...timeline.selection, zone });
  applyEdits();
}

function undoEdit() {
  const edit = edits.pop();
  if (edit) timeline.selection = { start: edit.start, end: edit.end };
  applyEdits();
}

function downloadCorrections() {
  const quote = (name) => `"${name.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`; // Not a formula in a spreadsheet.
  const rows = getCorrections().filter(({ start, end }) => end - start > TIME_TOLERANCE_S)
    .map(({ start, end, zone }) => `${start.toFixed(3)},${end.toFixed(3)},${quote(ZONES[zone].name)}\n`);
  const href = URL.createObjectURL(new Blob(["start_s,end_s,zone\n", ...rows], { type: "text/csv" }));
  Object.assign(createElement("a"), { href, download: `${data.title.replace(/\.[^.]*$/, "")}.corrections.csv` }).click();
  hasUnsavedEdits = false;
  renderReview();
}

function togglePlayback() {
  if (video.paused) video.play().catch(() => {});
  else video.pause();
}

function handleKey(event) {
  const actions = {
    arrowleft: () => stepGlance(-1, event.shiftKey), arrowright: () => stepGlance(1, event.shiftKey),
    ",": () => stepFrame(-1), ".": () => stepFrame(1), " ": togglePlayback,
    i: () => setSelectionEdge("start"), o: () => setSelectionEdge("end"),
    r: () => selectInterval(timeline.selection), u: undoEdit,
    ...Object.fromEntries(LABEL_KEYS.slice(0, ZONES.length).map((key, zone) => [key, () => relabelSelection(zone)])),
  };
  const action = actions[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

function startReview() {
  getElement("review").hidden = getElement("click-hint").hidden = false;
  getElement("labels").append(...ZONES.map(({ name }, zone) =>
    createButton(() => relabelSelection(zone), createElement("kbd", LABEL_KEYS[zone]?.toUpperCase() ?? ""), formatName(name))));
  Object.entries({
    previous: () => stepGlance(-1), next: () => stepGlance(1), replay: () => selectInterval(timeline.selection),
    undo: undoEdit, download: downloadCorrections,
  }).forEach(([id, action]) => { getElement(id).onclick = action; });
  Object.assign(timeline, {
    selection: GLANCES[0],
    onSelect: selectInterval,
    onAlert(time) {
      selectInterval(findGlance(time - TIME_TOLERANCE_S));
      playRange(time - ALERT_LEAD_S, time + ALERT_TAIL_S);
    },
  });
  const checkEachFrame = () => { stopAtRangeEnd(); if (!video.paused) requestAnimationFrame(checkEachFrame); };
  video.onplay = checkEachFrame;
  video.onseeking = () => { if (video.currentTime > stopTime) stopTime = Infinity; }; // The user left the range.
  video.ontimeupdate = () => { timeline.playhead = video.currentTime; drawTimeline(); };
  video.onerror = () => { getElement("video-error").hidden = false; };
  video.onloadedmetadata = () => { getElement("video-error").hidden = video.videoWidth > 0; }; // Only the sound decodes.
  video.src = data.videoUrl;
  addEventListener("keydown", handleKey, { capture: true }); // Before the video's own shortcuts.
  addEventListener("beforeunload", (event) => { if (hasUnsavedEdits) event.preventDefault(); });
  renderReview();
}

if (data.videoUrl) startReview();

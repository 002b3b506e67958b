// What the drawings share: colours, text, and the time axis.

const INK = "#1c2430", SOFT = "#5b6676", RULE = "#e4e8ee", AMBER = "#e99a00", UNLIT = "#c5ccd6";
const GREY = "#8a93a1", RED = "#c62828", BLUE = "#1e9fd0", GUTTER = 210, MARGIN = 12;
const ACTION_COLOURS = ["#34508c", "#8a63b8", "#2e9478", "#3f92c9", "#a8577e", "#6d7f2c", "#7a5c44", "#475569"];
const FONT = 'system-ui, "Liberation Sans", sans-serif';

const actionNames = [];
function actionColour(name) {
  if (!actionNames.includes(name)) actionNames.push(name);
  return ACTION_COLOURS[actionNames.indexOf(name) % ACTION_COLOURS.length];
}

// An action that the planner did not report is pale.
function bandColour(drive, track, sample) {
  const status = statusOf(drive, sample);
  if (status !== OK) return status === STALE ? GREY : RED;
  if (isUnknown(drive, sample)) return RED;
  return actionColour(actionOf(drive, track, sample)) + (isAssumed(drive, sample) ? "55" : "");
}

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// Clears the canvas, at the screen's own resolution.
function begin(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight, ratio = devicePixelRatio;
  canvas.width = Math.round(width * ratio);
  canvas.height = Math.round(height * ratio);
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.textBaseline = "middle";
  return { pen, width, height };
}

function write(pen, text, x, y, { colour = INK, size = 11, bold = false, align = "left", room = Infinity } = {}) {
  pen.font = `${bold ? "600 " : ""}${size}px ${FONT}`;
  const width = pen.measureText(text).width;
  if (width > room) text = "…" + text.slice(-Math.max(1, Math.floor(text.length * room / width) - 2));
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

function box(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

function timeScale(start, end, width) {
  const pixels = Math.max(width - GUTTER - MARGIN, 1), span = Math.max(end - start, 1e-3);
  return {
    start, end, pixels, span,
    x: time => GUTTER + (time - start) / span * pixels,
    time: x => start + Math.min(Math.max((x - GUTTER) / pixels, 0), 1) * span,
  };
}

function drawAxis(pen, drive, scale, y) {
  const least = scale.span * 90 / scale.pixels, origin = drive.localOrigin ?? 0;
  const step = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].find(s => s >= least) ?? Math.ceil(least / 3600) * 3600;
  for (let time = Math.ceil((scale.start + origin) / step) * step - origin; time <= scale.end; time += step) {
    box(pen, UNLIT, Math.round(scale.x(time)), y - 6, 1, 12);
    if (scale.x(time) < GUTTER + scale.pixels - 44) write(pen, clockText(drive, time, false), scale.x(time) + 4, y, { colour: SOFT });
  }
}

function onDrag(canvas, moved) {
  canvas.addEventListener("pointerdown", event => { canvas.setPointerCapture(event.pointerId); moved(event, true); });
  canvas.addEventListener("pointermove", event => { if (canvas.hasPointerCapture(event.pointerId)) moved(event, false); });
}

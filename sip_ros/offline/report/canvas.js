// What the drawings share: colours, text, and the time axis.

const INK = "#1c2430", SOFT = "#5b6676", RULE = "#e4e8ee", AMBER = "#e99a00", UNLIT = "#c5ccd6";
const GREY = "#8a93a1", RED = "#c62828", BLUE = "#1e9fd0", ORANGE = "#ff7300", PURPLE = "#7b3fb5", MARGIN = 12;
// Actions take these as they come, so none is green or red, which would be read as go and stop.
const ACTION_COLOURS = ["#34508c", "#7a5c44", "#3f92c9", "#8a63b8", "#475569", "#8c7a2e", "#5d6fd4", "#55386e"];
const FONT = 'system-ui, "Liberation Sans", sans-serif';

const actionNames = [];
function actionColour(name) {
  if (!actionNames.includes(name)) actionNames.push(name);
  return ACTION_COLOURS[actionNames.indexOf(name) % ACTION_COLOURS.length];
}

// An action that the planner did not report is pale.
function bandColour(drive, sample) {
  const status = statusOf(drive, sample);
  if (status === STALE) return GREY;
  if (status !== OK || has(drive, sample, UNKNOWN_ACTION)) return RED;
  return actionColour(actionOf(drive, sample)) + (has(drive, sample, UNREPORTED) ? "55" : "");
}

function bandName(drive, sample) {
  const status = statusOf(drive, sample);
  if (status !== OK) return drive.statuses[status];
  return has(drive, sample, UNKNOWN_ACTION) ? "unknown action" : actionOf(drive, sample);
}

const causeColour = cause => getComputedStyle(document.documentElement).getPropertyValue(`--${cause}`);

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

function widthOf(pen, text, size = 11, bold = false) {
  pen.font = `${bold ? "600 " : ""}${size}px ${FONT}`;
  return pen.measureText(text).width;
}

// Ids differ at either end, so one that is too long loses its middle.
function write(pen, text, x, y, { colour = INK, size = 11, bold = false, align = "left", room = Infinity } = {}) {
  const width = widthOf(pen, text, size, bold), half = Math.max(1, Math.floor(text.length * room / width / 2) - 1);
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(width > room ? `${text.slice(0, half)}…${text.slice(-half)}` : text, x, y);
}

function box(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

// Names stand left of the axis, or in a narrow window above their rows.
function timeScale(start, end, width) {
  const narrow = width < 640, left = narrow ? MARGIN : 210;
  const pixels = Math.max(width - left - MARGIN, 1), span = Math.max(end - start, 1e-3);
  return {
    start, end, pixels, span, left, narrow,
    x: time => left + (time - start) / span * pixels,
    time: x => start + Math.min(Math.max((x - left) / pixels, 0), 1) * span,
  };
}

// The round times of the local clock, at least so many seconds apart, and their labels.
function axisMarks(drive, start, end, least) {
  const step = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].find(s => s >= least) ?? Math.ceil(least / 3600) * 3600;
  const marks = [];
  for (const span of drive.spans) {
    const origin = span.isWall ? BigInt(span.origin) + nanoseconds(span.ahead) : 0n, pitch = nanoseconds(step);
    let at = (origin + nanoseconds(Math.max(start, span.start)) + pitch - 1n) / pitch * pitch - origin;
    for (let time; (time = Number(at) / 1e9) <= Math.min(end, span.end); at += pitch) {
      marks.push([time, clockText(drive, time).replace(/\.0(?!\d)/, "")]);
    }
  }
  return marks;
}

function drawAxis(pen, drive, scale, y) {
  let free = 0;
  for (const [time, text] of axisMarks(drive, scale.start, scale.end, scale.span * 80 / scale.pixels)) {
    const x = Math.round(scale.x(time)), right = x + 4 + widthOf(pen, text);
    if (x < free || right > scale.left + scale.pixels + MARGIN) continue;
    box(pen, UNLIT, x, y - 6, 1, 12);
    write(pen, text, x + 4, y, { colour: SOFT });
    free = right + 8;
  }
}

function onDrag(canvas, moved) {
  canvas.addEventListener("pointerdown", event => { canvas.setPointerCapture(event.pointerId); moved(event, true); });
  canvas.addEventListener("pointermove", event => { if (canvas.hasPointerCapture(event.pointerId)) moved(event, false); });
}

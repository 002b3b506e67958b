// A band of actions and statuses for each instance, and under it each feature's share. Only what is in sight is drawn.

const AXIS_ROW = 22, NAME_ROW = 15, BAND_ROW = 20, SHARE_ROW = 18, TRACK_GAP = 5;
const RANK_WEIGHT = 1e7;  // holding the vehicle comes before acting, and acting before any doubt

// `differences` are the listed stretches in which other tables differ.
function makeTimeline(canvas, drive, view, differences) {
  const scroller = canvas.parentElement, spacer = canvas.nextElementSibling;
  let laidOut = "", rows = [];

  function importance(track) {
    if (track.name === view.selected) return Number.MAX_VALUE;
    let doubt = 0, held = 0, acts = false;
    for (let sample = sampleAfter(drive, track, view.start), end = sampleAfter(drive, track, view.end); sample < end; sample++) {
      if (statusOf(drive, sample) !== OK) continue;
      held += vehicleAt(drive, drive.tick[sample]).holders.includes(track.name);
      acts ||= has(drive, sample, ACTING);
      for (let f = 0; f < track.labels.length; f++) doubt += drive.opacity[cellOf(drive, track, sample, f)];
    }
    return (2 * held + acts) * RANK_WEIGHT + doubt;
  }

  // A name that does not fit beside its band gets a line of its own.
  function layOut(pen, scale) {
    const key = JSON.stringify([view.start, view.end, view.filter, view.selected, scale.left]);
    if (key === laidOut) return;
    laidOut = key;
    let y = AXIS_ROW;
    const isWanted = track => track.end >= view.start && track.start <= view.end && `${track.name} ${track.model.name}`.toLowerCase().includes(view.filter);
    rows = drive.tracks
      .filter(track => track.name === view.selected || isWanted(track))
      .map(track => ({ track, weight: importance(track) }))
      .sort((a, b) => b.weight - a.weight)
      .map(({ track }) => {
        const top = y, band = top + NAME_ROW * (widthOf(pen, track.name, 12, true) > scale.left - 20);
        const pitch = SHARE_ROW + NAME_ROW * scale.narrow;
        return { track, top, band, pitch, bottom: y = band + BAND_ROW + pitch * track.labels.length + TRACK_GAP };
      });
    spacer.style.height = `${Math.max(0, y - scroller.clientHeight)}px`;
  }

  // Calls back with each sample in sight and the pixels that it covers.
  function eachSample(track, scale, visit) {
    const end = sampleAfter(drive, track, view.end);
    for (let sample = sampleAfter(drive, track, view.start - drive.step); sample < end; sample++) {
      const left = Math.max(scale.left, Math.round(scale.x(timeOf(drive, sample))));
      visit(sample, left, Math.max(1, Math.round(scale.x(Math.min(untilOf(drive, sample), view.end))) - left));
    }
  }

  function drawBand(pen, track, scale, y) {
    const runs = [];
    eachSample(track, scale, (sample, left, width) => {
      const name = bandName(drive, sample), colour = bandColour(drive, sample), last = runs.at(-1);
      if (last && last.name === name && last.colour === colour && last.right >= left) last.right = left + width;
      else runs.push({ name, left, right: left + width, colour, pale: has(drive, sample, UNREPORTED) });
      if (vehicleAt(drive, drive.tick[sample]).holders.includes(track.name)) box(pen, ORANGE, left, y, width, 3);
      if (drive.best[sample]) box(pen, INK, left, y + BAND_ROW - 2, width, 2);
    });
    for (const { name, left, right, colour, pale } of runs) {
      box(pen, colour, left, y + 4, right - left, BAND_ROW - 7);
      if (right - left > 7 * name.length + 6) write(pen, name, left + 4, y + 11, { colour: pale ? INK : "#fff", size: 10 });
    }
  }

  function drawShares(pen, track, feature, scale, floor) {
    if (scale.narrow) write(pen, track.labels[feature], scale.left, floor - SHARE_ROW - 5, { colour: SOFT, room: scale.pixels });
    else write(pen, track.labels[feature], scale.left - 8, floor - 7, { colour: SOFT, align: "right", room: scale.left - 30 });
    box(pen, RULE, scale.left, floor, scale.pixels, 1);
    eachSample(track, scale, (sample, left, width) => {
      if (statusOf(drive, sample) !== OK) return;
      const cell = cellOf(drive, track, sample, feature), lit = drive.opacity[cell] > 0;
      const height = Math.max(drive.share[cell] / track.model.largest * (SHARE_ROW - 2), +lit);
      if (has(drive, sample, CANNOT_TELL)) box(pen, BLUE + "40", left, floor - SHARE_ROW + 2, width, SHARE_ROW - 2);
      if (height > 0) box(pen, lit ? AMBER + (has(drive, sample, ACTING) ? "" : "60") : UNLIT, left, floor - height, width, height);
    });
  }

  function draw() {
    const { pen, width, height } = begin(canvas), scale = timeScale(view.start, view.end, width);
    layOut(pen, scale);
    const shade = (colour, { start, end }, y, thickness) => {
      const [left, right] = [start, end + drive.step].map(time => scale.x(Math.min(Math.max(time, view.start), view.end)));
      if (end >= view.start && start <= view.end) box(pen, colour, left, y, Math.max(right - left, 2), thickness);
    };
    pen.translate(0, -scroller.scrollTop);
    for (const { track, top, band, pitch, bottom } of rows) {
      if (bottom < scroller.scrollTop || top > scroller.scrollTop + height) continue;
      if (track.name === view.selected) box(pen, "#fff8e6", 0, top, width, bottom - top);
      if (view.item && [track.name, undefined].includes(view.item.instance)) shade("#ffe7ad80", view.item, top, bottom - top);
      for (const item of differences) if (item.instance === track.name) shade(PURPLE, item, bottom - 4, 3);
      write(pen, track.name, MARGIN, top + (band > top ? 8 : 11), { bold: true, size: 12, room: width - 2 * MARGIN });
      drawBand(pen, track, scale, band);
      track.labels.forEach((_, f) => drawShares(pen, track, f, scale, band + BAND_ROW + (f + 1) * pitch - 1));
    }
    pen.translate(0, scroller.scrollTop);
    box(pen, "#fff", 0, 0, width, AXIS_ROW);
    if (!scale.narrow) write(pen, `${rows.length} instance${rows.length === 1 ? "" : "s"}, holders first`, MARGIN, 11, { colour: SOFT });
    drawAxis(pen, drive, scale, 11);
    box(pen, INK, scale.x(view.time) - 0.75, AXIS_ROW - 4, 1.5, height);
  }

  scroller.addEventListener("scroll", draw);
  onDrag(canvas, (event, pressed) => {
    const scale = timeScale(view.start, view.end, canvas.clientWidth);
    if (event.offsetX >= scale.left && !(pressed && event.pointerType === "touch")) view.seek(scale.time(event.offsetX));
  });
  // On a click and not a press, so that scrolling by touch selects nothing.
  canvas.addEventListener("click", event => {
    const scale = timeScale(view.start, view.end, canvas.clientWidth);
    const y = event.offsetY + scroller.scrollTop, row = event.offsetY > AXIS_ROW && rows.find(row => row.top <= y && y < row.bottom);
    if (event.offsetX >= scale.left) view.seek(scale.time(event.offsetX));
    if (row && (event.offsetX < scale.left || y < row.band)) view.select(row.track.name === view.selected ? null : row.track.name);
  });
  return draw;
}

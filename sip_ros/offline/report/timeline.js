// A band of actions and statuses for each instance, and under it each feature's share. Only what is in sight is drawn.

const AXIS_ROW = 22, BAND_ROW = 20, SHARE_ROW = 18, TRACK_GAP = 5;
const BINDING_WEIGHT = 1e6;  // any doubt while binding comes before all the rest

function makeTimeline(canvas, drive, view) {
  const scroller = canvas.parentElement, spacer = canvas.nextElementSibling;
  let laidOut = "", rows = [];

  function doubtIn(track) {
    let sum = 0;
    for (let sample = sampleAfter(drive, track, view.start), end = sampleAfter(drive, track, view.end); sample < end; sample++) {
      if (statusOf(drive, sample) !== OK) continue;
      for (let f = 0; f < track.model.features.length; f++) {
        sum += drive.opacity[cellOf(drive, track, sample, f)] * (isBinding(drive, sample) ? BINDING_WEIGHT : 1);
      }
    }
    return sum;
  }

  function layOut() {
    const key = JSON.stringify([view.start, view.end, view.filter, view.pinned]);
    if (key === laidOut) return;
    laidOut = key;
    let y = AXIS_ROW;
    rows = drive.tracks
      .filter(track => track.end >= view.start && track.start <= view.end)
      .filter(track => `${track.name} ${track.model.name}`.toLowerCase().includes(view.filter))
      .map(track => ({ track, doubt: track.name === view.pinned ? Number.MAX_VALUE : doubtIn(track) }))
      .sort((a, b) => b.doubt - a.doubt)
      .map(({ track }) => ({ track, top: y, bottom: y += BAND_ROW + SHARE_ROW * track.model.features.length + TRACK_GAP }));
    spacer.style.height = `${Math.max(0, y - scroller.clientHeight)}px`;
  }

  // Calls back with each sample in sight and the pixels that it covers.
  function eachSample(track, scale, visit) {
    const end = sampleAfter(drive, track, view.end);
    for (let sample = sampleAfter(drive, track, view.start - drive.step); sample < end; sample++) {
      const time = timeOf(drive, sample), left = Math.max(GUTTER, Math.round(scale.x(time)));
      visit(sample, left, Math.max(1, Math.round(scale.x(Math.min(time + drive.step, view.end))) - left));
    }
  }

  function drawBand(pen, track, scale, y) {
    const runs = [];
    eachSample(track, scale, (sample, left, width) => {
      const status = statusOf(drive, sample), last = runs.at(-1);
      const name = status === OK ? actionOf(drive, track, sample) : drive.statuses[status];
      const colour = bandColour(drive, track, sample);
      if (last && last.name === name && last.colour === colour && last.right >= left) last.right = left + width;
      else runs.push({ name, left, right: left + width, colour, pale: isAssumed(drive, sample) });
      if (isBinding(drive, sample)) box(pen, "#ff7300", left, y + 1, width, 2);
      if (drive.best[sample] !== drive.action[sample]) box(pen, INK, left, y + BAND_ROW - 2, width, 2);
    });
    for (const { name, left, right, colour, pale } of runs) {
      box(pen, colour, left, y + 4, right - left, BAND_ROW - 7);
      if (right - left > 7 * name.length + 6) write(pen, name, left + 4, y + 11, { colour: pale ? INK : "#fff", size: 10 });
    }
  }

  function drawShares(pen, track, feature, scale, y) {
    const floor = y + SHARE_ROW - 1;
    write(pen, track.model.labels[feature], GUTTER - 8, y + 10, { colour: SOFT, align: "right", room: GUTTER - 30 });
    box(pen, RULE, GUTTER, floor, scale.pixels, 1);
    eachSample(track, scale, (sample, left, width) => {
      if (statusOf(drive, sample) !== OK) return;
      const cell = cellOf(drive, track, sample, feature), lit = drive.opacity[cell] > 0;
      const height = Math.max(drive.share[cell] / track.model.largest * (SHARE_ROW - 2), +lit);
      if (cannotTell(drive, sample)) box(pen, BLUE + "40", left, y + 1, width, SHARE_ROW - 2);
      if (height > 0) box(pen, lit ? AMBER : UNLIT, left, floor - height, width, height);
    });
  }

  function draw() {
    layOut();
    const { pen, width, height } = begin(canvas), scale = timeScale(view.start, view.end, width);
    for (const { track, top, bottom } of rows) {
      const y = top - scroller.scrollTop;
      if (bottom < scroller.scrollTop || y > height) continue;
      if (track.name === view.selected) {
        box(pen, "#fff8e6", 0, y, width, bottom - top);
        if (view.marked) {
          const [left, right] = view.marked.map(time => scale.x(Math.min(Math.max(time, view.start), view.end)));
          box(pen, "#ffe7ad", left, y, right - left, bottom - top);
        }
      }
      write(pen, track.name, MARGIN, y + 11, { bold: true, size: 12, room: GUTTER - 20 });
      drawBand(pen, track, scale, y);
      track.model.features.forEach((_, f) => drawShares(pen, track, f, scale, y + BAND_ROW + f * SHARE_ROW));
    }
    box(pen, "#fff", 0, 0, width, AXIS_ROW);
    write(pen, `${rows.length} instance${rows.length === 1 ? "" : "s"}, most doubt first`, MARGIN, 11, { colour: SOFT });
    drawAxis(pen, drive, scale, 11);
    box(pen, INK, scale.x(view.time) - 0.75, AXIS_ROW - 4, 1.5, height);
  }

  scroller.addEventListener("scroll", draw);
  onDrag(canvas, (event, pressed) => {
    const y = event.offsetY + scroller.scrollTop, row = rows.find(row => row.top <= y && y < row.bottom);
    if (pressed && row && event.offsetY > AXIS_ROW) view.select(row.track.name);
    if (event.offsetX >= GUTTER) view.seek(timeScale(view.start, view.end, canvas.clientWidth).time(event.offsetX));
  });
  return draw;
}

// The whole drive at a glance: when the vehicle was held and why, what the lists name, and a strip for each feature,
// darker where the instances that act had more and brighter "?".

const OVERVIEW_FEATURES = 6;

// `lists` are the listed stretches, as [name, colour, items].
function makeOverview(canvas, drive, view, lists) {
  const count = Math.max(1, Math.min(600, Math.round((drive.end - drive.start) / drive.step)));
  const perSecond = count / Math.max(drive.end - drive.start, 1e-3);
  const bucket = drive.times.map(time => Math.min(count - 1, Math.floor((time - drive.start) * perSecond + 1e-3)));
  const ticks = new Float32Array(count);
  for (const at of bucket) ticks[at]++;

  // A row is a name and its pieces: [from, to, colour, alpha].
  const held = [];
  drive.times.forEach((time, tick) => {
    const { cause } = vehicleAt(drive, tick), last = held.at(-1);
    if (cause && last?.cause === cause && time - last[1] < 1e-3) last[1] = drive.untils[tick];
    else if (cause) held.push(Object.assign([time, drive.untils[tick], causeColour(cause), 1], { cause }));
  });
  const rows = [{ name: "the vehicle is held", pieces: held, height: 18, bold: true }];
  for (const [name, colour, items] of lists) {
    if (items.length) rows.push({ name, pieces: items.map(item => [item.start, item.end, colour, 0.9]) });
  }

  const strip = (name, colour) => ({ name, colour, sums: new Float32Array(count) });
  const unclear = strip("cannot tell", BLUE), strips = new Map();
  for (const track of drive.tracks) {
    const own = track.labels.map(label => strips.get(label) ?? strips.set(label, strip(`“?” on ${label}`, AMBER)).get(label));
    for (let sample = track.first; sample < track.after; sample++) {
      if (statusOf(drive, sample) !== OK || !has(drive, sample, ACTING)) continue;
      const at = bucket[drive.tick[sample]];
      if (has(drive, sample, CANNOT_TELL)) unclear.sums[at] += drive.opacityLevels / ticks[at];
      for (let f = 0; f < own.length; f++) own[f].sums[at] += drive.opacity[cellOf(drive, track, sample, f)] / ticks[at];
    }
  }
  for (const row of [unclear, ...strips.values()]) row.total = row.sums.reduce((a, b) => a + b);
  const features = [...strips.values()].sort((a, b) => b.total - a.total).slice(0, OVERVIEW_FEATURES);
  const darkest = Math.max(drive.opacityLevels, ...features.map(row => Math.max(...row.sums)));
  for (const { name, colour, sums } of [unclear, ...features].filter(row => row.total)) {
    const piece = (sum, at) => [drive.start + at / perSecond, drive.start + (at + 1) / perSecond, colour, sum && 0.1 + 0.9 * Math.min(sum / darkest, 1)];
    rows.push({ name, pieces: Array.from(sums, piece) });
  }

  const scale = () => timeScale(drive.start, drive.end, canvas.clientWidth);
  onDrag(canvas, event => view.seek(scale().time(event.offsetX)));

  return function draw() {
    const along = scale(), above = along.narrow ? 15 : 0, pitch = row => (row.height ?? 13) + above;
    canvas.parentElement.style.height = `${rows.reduce((sum, row) => sum + pitch(row), 24)}px`;
    const { pen, height } = begin(canvas), edge = time => Math.round(along.x(Math.min(time, drive.end)));
    let y = 2;
    for (const row of rows) {
      const thickness = pitch(row) - above - 2, style = { colour: row.bold ? INK : SOFT, bold: row.bold };
      if (along.narrow) write(pen, row.name, along.left + 3, y + 7, { ...style, room: along.pixels });
      else write(pen, row.name, along.left - 8, y + thickness / 2, { ...style, align: "right", room: along.left - 20 });
      box(pen, "#f3f5f8", along.left, y + above, along.pixels, thickness);
      for (const [from, to, colour, alpha] of row.pieces) {
        pen.globalAlpha = alpha;
        box(pen, colour, edge(from), y + above, Math.max(edge(to) - edge(from), colour === AMBER ? 0 : 2), thickness);
      }
      pen.globalAlpha = 1;
      y += pitch(row);
    }
    drawAxis(pen, drive, along, height - 11);
    pen.strokeStyle = SOFT;
    pen.strokeRect(edge(view.start) + 0.5, 0.5, edge(view.end) - edge(view.start), height - 21);
    box(pen, INK, along.x(view.time) - 1, 0, 2, height - 20);
  };
}

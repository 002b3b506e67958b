// The whole drive at a glance: a strip for each feature, darker where there were more and brighter "?".

const OVERVIEW_ROW = 11, OVERVIEW_ROWS = 12;

function makeOverview(canvas, drive, view, hesitations) {
  const count = Math.max(1, Math.min(600, Math.round((drive.end - drive.start) / drive.step)));
  const perSecond = count / Math.max(drive.end - drive.start, 1e-3);
  const bucket = drive.times.map(time => Math.min(count - 1, Math.floor((time - drive.start) * perSecond + 1e-3)));
  const ticks = new Float32Array(count);
  for (const at of bucket) ticks[at]++;
  const strip = (name, colour) => ({ name, colour, sums: new Float32Array(count), total: 0 });
  const strips = new Map(drive.models.map(model => [model, model.features.map(name => strip(`${model.name} · ${name}`, AMBER))]));
  const stale = strip("stale", GREY), unexplained = strip("not explained", RED), unclear = strip("cannot tell", BLUE);
  for (const track of drive.tracks) {
    const own = strips.get(track.model);
    for (let sample = track.first; sample < track.after; sample++) {
      const at = bucket[drive.tick[sample]], status = statusOf(drive, sample);
      if (status !== OK) (status === STALE ? stale : unexplained).sums[at]++;
      else if (cannotTell(drive, sample)) unclear.sums[at]++;
      else for (let f = 0; f < own.length; f++) own[f].sums[at] += drive.opacity[cellOf(drive, track, sample, f)];
    }
  }
  const features = [...strips.values()].flat();
  for (const row of [...features, stale, unexplained, unclear]) {
    row.sums = row.sums.map((sum, at) => sum / (ticks[at] || 1));
    row.total = row.sums.reduce((a, b) => a + b);
  }
  const rows = features.filter(row => row.total).sort((a, b) => b.total - a.total).slice(0, OVERVIEW_ROWS);
  const darkest = Math.max(drive.opacityLevels, ...rows.map(row => Math.max(...row.sums)));
  const listed = strip("hesitations listed", "#d95f00");
  for (const { dataset } of hesitations) {
    const [first, last] = [dataset.start, dataset.end].map(time => Math.min(count - 1, Math.floor((time - drive.start) * perSecond)));
    listed.sums.fill(1, first, last + 1);
    listed.total++;
  }
  rows.unshift(...[listed, stale, unexplained, unclear].filter(row => row.total));
  canvas.parentElement.style.height = `${rows.length * OVERVIEW_ROW + 24}px`;

  const scale = () => timeScale(drive.start, drive.end, canvas.clientWidth);
  onDrag(canvas, event => view.seek(scale().time(event.offsetX)));

  return function draw() {
    const { pen, height } = begin(canvas), along = scale(), edge = at => Math.round(GUTTER + at * along.pixels / count);
    rows.forEach((row, place) => {
      const y = 2 + place * OVERVIEW_ROW;
      write(pen, row.name, GUTTER - 8, y + 5, { colour: SOFT, size: 10, align: "right", room: GUTTER - 20 });
      box(pen, "#f3f5f8", GUTTER, y, along.pixels, OVERVIEW_ROW - 1);
      row.sums.forEach((sum, at) => {
        if (!sum) return;
        pen.globalAlpha = row.colour === AMBER ? 0.08 + 0.92 * sum / darkest : 0.8;
        box(pen, row.colour, edge(at), y, Math.max(edge(at + 1) - edge(at), 1), OVERVIEW_ROW - 1);
      });
      pen.globalAlpha = 1;
    });
    drawAxis(pen, drive, along, height - 11);
    pen.strokeStyle = SOFT;
    pen.strokeRect(Math.round(along.x(view.start)) + 0.5, 0.5, Math.round(along.x(view.end) - along.x(view.start)), height - 21);
    box(pen, INK, along.x(view.time) - 1, 0, 2, height - 20);
  };
}

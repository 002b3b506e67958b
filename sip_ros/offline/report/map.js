// The anchors from above, with their "?" as RViz shows them. No transforms are applied: one frame is drawn at a time.

const TRAIL_SECONDS = 3, LEAST_METRES = 24;

function makeMap(canvas, drive, view) {
  const caption = document.getElementById("frame");
  let camera = null, framed = "", led;
  const placeOf = cell => [drive.x[cell] * drive.positionStep, drive.y[cell] * drive.positionStep];

  // Takes in where these instances' anchors are in the seconds around now, so that the view holds still.
  function frame(shown, width, height) {
    let left = Infinity, right = -Infinity, low = Infinity, high = -Infinity;
    for (const { track } of shown) {
      const end = sampleAfter(drive, track, view.time + 2 * TRAIL_SECONDS);
      for (let sample = Math.max(track.first, sampleAfter(drive, track, view.time - TRAIL_SECONDS) - 1); sample < end; sample++) {
        for (let f = 0; f < track.model.features.length && drive.rank[sample] >= 0; f++) {
          const cell = cellOf(drive, track, sample, f), [x, y] = placeOf(cell);
          if (!drive.object[cell]) continue;
          left = Math.min(left, x); right = Math.max(right, x); low = Math.min(low, y); high = Math.max(high, y);
        }
      }
    }
    const zoom = Math.min((width - 140) / Math.max(right - left, LEAST_METRES), (height - 110) / Math.max(high - low, LEAST_METRES));
    return { x: (left + right) / 2, y: (low + high) / 2, zoom: Math.max(zoom, 1e-6), automatic: true };
  }

  function drawGrid(pen, width, height, screen) {
    const least = 60 / camera.zoom, decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * [1, 2, 5, 10].find(factor => decade * factor >= least), pitch = step * camera.zoom;
    const [x0, y0] = screen([0, 0]);
    for (let x = x0 % pitch; x < width; x += pitch) box(pen, "#ffffff0d", Math.round(x), 0, 1, height);
    for (let y = y0 % pitch; y < height; y += pitch) box(pen, "#ffffff0d", 0, Math.round(y), width, 1);
    box(pen, "#aab4c3", 12, height - 12, pitch, 2);
    write(pen, `${+step.toPrecision(1)} m`, 12, height - 22, { colour: "#aab4c3" });
    write(pen, `centre ${camera.x.toFixed(1)}, ${camera.y.toFixed(1)}`, width - 12, height - 14, { colour: "#aab4c3", align: "right" });
  }

  function drawTrail(pen, { track, sample }, feature, screen) {
    pen.beginPath();
    const now = drive.object[cellOf(drive, track, sample, feature)];
    for (let at = sample; at >= track.first && timeOf(drive, at) > view.time - TRAIL_SECONDS && drive.rank[at] >= 0; at--) {
      const cell = cellOf(drive, track, at, feature);
      if (drive.object[cell] !== now) break;
      pen.lineTo(...screen(placeOf(cell)));
    }
    Object.assign(pen, { strokeStyle: "#8fb4e855", lineWidth: 2, lineJoin: "round" });
    pen.stroke();
  }

  // Instances that ask about one object share its marker, the brighter.
  function gather(shown) {
    const marks = new Map();
    for (const entry of shown) {
      entry.cells.forEach((cell, feature) => {
        if (!drive.object[cell]) return;
        const key = drive.object[cell] > 1 ? drive.object[cell] : -1 - cell, old = marks.get(key);
        const opacity = entry.status === OK ? opacityOf(drive, cell) : 0;
        const mark = !old || opacity > old.opacity ? { entry, feature, opacity, place: placeOf(cell) } : old;
        marks.set(key, { ...mark, binding: old?.binding || (entry.binding && opacity > 0), chosen: old?.chosen || entry.track.name === view.selected });
      });
    }
    return [...marks.values()].sort((a, b) => b.chosen - a.chosen || b.opacity - a.opacity);
  }

  function draw() {
    const { pen, width, height } = begin(canvas);
    box(pen, "#1b222d", 0, 0, width, height);
    const placed = view.live.filter(entry => entry.cells.some(cell => drive.object[cell]));
    const name = placed[0]?.track.frame, shown = placed.filter(entry => entry.track.frame === name);
    const elsewhere = placed.length - shown.length, marks = gather(shown);
    caption.textContent = placed.length ? `frame ${name}${elsewhere ? `; ${elsewhere} in other frames` : ""}` : "";
    if (!placed.length) {
      const text = view.live.length ? "These beliefs have no anchors to draw." : "No instance is live.";
      return write(pen, text, width / 2, height / 2, { colour: "#aab4c3", size: 13, align: "center" });
    }
    const leader = !view.everything && (shown[0].track.name === view.selected || shown[0].binding) ? shown[0] : null;
    const followed = leader ? [leader] : shown;
    const screen = ([x, y]) => [width / 2 + (x - camera.x) * camera.zoom, height / 2 + 12 - (y - camera.y) * camera.zoom];
    const inSight = ([x, y]) => x > 0 && x < width && y > 0 && y < height;
    const lost = () => followed.some(({ cells }) => cells.some(cell => drive.object[cell] && !inSight(screen(placeOf(cell)))));
    const key = JSON.stringify([view.selections, name, width, height]);
    if (key !== framed || (camera.automatic && (lost() || leader?.track !== led))) camera = frame(followed, width, height);
    [framed, led] = [key, leader?.track];
    pen.save();
    pen.transform(camera.zoom, 0, 0, -camera.zoom, ...screen([0, 0]));
    drawScene(pen, drive, name, view.time, 1 / camera.zoom);
    pen.restore();
    box(pen, "#1b222d40", 0, 0, width, height);  // so that nothing in the scene outshines a "?"
    drawGrid(pen, width, height, screen);

    Object.assign(pen, { shadowColor: "#000", shadowBlur: 3 });
    const labelled = [];
    const visible = marks.filter(mark => inSight(screen(mark.place)));
    for (const { entry, feature } of visible) drawTrail(pen, entry, feature, screen);
    for (const { entry, feature, opacity, place, binding, chosen } of visible) {
      const [x, y] = screen(place), bad = entry.status > STALE, unclear = cannotTell(drive, entry.sample);
      pen.beginPath();
      pen.arc(x, y, chosen ? 5 : 3.5, 0, 2 * Math.PI);
      pen.fillStyle = bad ? "#ff5a52" : entry.status === STALE ? GREY : unclear ? BLUE : chosen ? "#ffffff" : "#8fb4e8";
      pen.fill();
      const text = unclear ? "cannot tell" : entry.status === OK ? entry.track.model.labels[feature] : `${bad ? "! " : ""}${drive.statuses[entry.status]}`;
      const free = labelled.every(([u, v]) => Math.abs(u - x) > 110 || Math.abs(v - y) > 14);
      if (free && (chosen || opacity || unclear || entry.status !== OK || visible.length < 16)) {
        write(pen, text, x, y + 15, { colour: bad ? "#ff8a84" : chosen ? "#ffffff" : "#aab4c3", align: "center", room: 170 });
        labelled.push([x, y]);
      }
      const size = Math.min(Math.max(camera.zoom * 4, 18), 36) * (binding ? 1.4 : 1);
      pen.globalAlpha = opacity;
      write(pen, "?", x, y - 6 - size / 2, { colour: binding ? "#ff7300" : "#ffd91a", size, bold: true, align: "center" });
      pen.globalAlpha = 1;
    }
  }

  function move(change) {
    if (!camera) return;
    camera = { ...camera, ...change(camera), automatic: false };
    draw();
  }
  onDrag(canvas, (event, pressed) => pressed || move(({ x, y, zoom }) => ({ x: x - event.movementX / zoom, y: y + event.movementY / zoom })));
  canvas.addEventListener("wheel", event => {
    event.preventDefault();
    move(({ zoom }) => ({ zoom: Math.min(Math.max(zoom * Math.exp(-event.deltaY / 500), 1e-6), 1e3) }));
  }, { passive: false });
  return draw;
}

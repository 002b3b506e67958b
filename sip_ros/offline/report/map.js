// The anchors from above, with their "?" as RViz shows them. One frame is drawn at a time.

const TRAIL_SECONDS = 3, LEAST_METRES = 24, VEHICLE_FRAME = "base_link";

function makeMap(canvas, drive, view) {
  const toggle = document.getElementById("fit");
  let camera = null, framed = "", led;
  const placeOf = cell => [drive.x[cell] * drive.positionStep, drive.y[cell] * drive.positionStep];

  // Takes in the vehicle, and where these instances' anchors are in the seconds around now, so that the view holds still.
  function frame(shown, vehicle, width, height) {
    let left = Infinity, right = -Infinity, low = Infinity, high = -Infinity;
    const include = ([x, y]) => [left, right, low, high] = [Math.min(left, x), Math.max(right, x), Math.min(low, y), Math.max(high, y)];
    if (vehicle) include(vehicle);
    for (const { track, sample: now } of shown) {
      const end = sampleAfter(drive, track, view.time + 2 * TRAIL_SECONDS);
      for (let sample = Math.max(track.first, sampleAfter(drive, track, view.time - TRAIL_SECONDS) - 1); sample < end; sample++) {
        for (let f = 0; f < track.labels.length && drive.rank[sample] >= 0; f++) {
          const cell = cellOf(drive, track, sample, f);
          if (drive.object[cell] && drive.frame[sample] === drive.frame[now]) include(placeOf(cell));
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
      if (drive.object[cell] !== now || drive.frame[at] !== drive.frame[sample]) break;
      pen.lineTo(...screen(placeOf(cell)));
    }
    Object.assign(pen, { strokeStyle: "#8fb4e855", lineWidth: 2, lineJoin: "round" });
    pen.stroke();
  }

  // Instances that ask about one object share its marker, the brighter.
  function gather(shown) {
    const marks = new Map(), { cause, facts } = vehicleAt(drive, view.tick);
    for (const entry of shown) {
      entry.cells.forEach((cell, feature) => {
        if (!drive.object[cell]) return;
        const key = drive.object[cell] > 1 ? drive.object[cell] : -1 - cell, old = marks.get(key);
        const opacity = entry.status === OK && (entry.matters || view.everything) ? opacityOf(drive, cell) : 0;
        const fact = facts.find(([name, about]) => name === entry.track.name && about === entry.track.model.features[feature]);
        const mark = !old || opacity > old.opacity ? { entry, feature, opacity, place: placeOf(cell) } : old;
        marks.set(key, {
          ...mark, holder: old?.holder || (entry.holder && opacity > 0), named: old?.named || (fact && (cause === "belief" ? fact[2] : entry.track.labels[feature])),
          chosen: old?.chosen || entry.holder || entry.track.name === view.selected,
        });
      });
    }
    return [...marks.values()].sort((a, b) => !!b.named - !!a.named || b.chosen - a.chosen || b.opacity - a.opacity);
  }

  function draw() {
    const { pen, width, height } = begin(canvas);
    box(pen, "#1b222d", 0, 0, width, height);
    const placed = view.live.filter(entry => entry.cells.some(cell => drive.object[cell]));
    const frameOf = entry => drive.texts[drive.frame[entry.sample]];
    const name = placed.length && frameOf(placed[0]), shown = placed.filter(entry => frameOf(entry) === name);
    const elsewhere = placed.length - shown.length, marks = gather(shown);
    toggle.textContent = view.everything ? "Follow" : "Show all";
    if (!placed.length) {
      const text = view.live.length ? "These beliefs have no anchors to draw." : "No instance is live.";
      return write(pen, text, width / 2, height / 2, { colour: "#aab4c3", size: 13, align: "center" });
    }
    const leader = !view.everything && shown[0].matters ? shown[0] : null;
    const vehicle = name === VEHICLE_FRAME ? undefined : posesIn(drive, name, view.time).get(VEHICLE_FRAME);
    const followed = leader ? shown.filter(entry => entry === leader || (leader.holder && entry.holder)) : vehicle && !view.everything ? [] : shown;
    const screen = ([x, y]) => [width / 2 + (x - camera.x) * camera.zoom, height / 2 + 12 - (y - camera.y) * camera.zoom];
    const inSight = ([x, y]) => x > 0 && x < width && y > 0 && y < height;
    const lost = () => (vehicle && !inSight(screen(vehicle))) || followed.some(({ cells }) => cells.some(cell => drive.object[cell] && !inSight(screen(placeOf(cell)))));
    const key = JSON.stringify([view.selections, name, width, height]);
    if (key !== framed || (camera.automatic && (lost() || leader?.track !== led))) camera = frame(followed, vehicle, width, height);
    [framed, led] = [key, leader?.track];
    pen.save();
    pen.transform(camera.zoom, 0, 0, -camera.zoom, ...screen([0, 0]));
    drawScene(pen, drive, name, view.time, 1 / camera.zoom);
    pen.restore();
    box(pen, "#1b222d40", 0, 0, width, height);  // so that nothing in the scene outshines a "?"
    drawGrid(pen, width, height, screen);
    const caption = `frame ${name}${name === drive.fixedFrame ? "" : `: the bag has no transform to ${drive.fixedFrame}`}${elsewhere ? `; ${elsewhere} in other frames, not drawn` : ""}`;
    write(pen, caption, 12, 14, { colour: "#aab4c3", room: width - 24 });

    Object.assign(pen, { shadowColor: "#000", shadowBlur: 3 });
    // A label stays inside the view, and takes the first of so many lines that no other has taken.
    const taken = [];
    function label(text, x, y, style, lines) {
      const half = Math.min(widthOf(pen, text, style.size, style.bold), width - 8) / 2;
      const middle = Math.min(Math.max(x, half + 4), width - half - 4);
      const line = Array.from({ length: lines }, (_, k) => y + 15 * k)
        .find(at => taken.every(([u, v, reach]) => Math.abs(u - middle) > reach + half + 6 || Math.abs(v - at) > 14));
      if (line === undefined) return;
      write(pen, text, middle, line, { ...style, align: "center", room: width - 8 });
      taken.push([middle, line, half]);
    }
    const visible = marks.filter(mark => inSight(screen(mark.place)));
    for (const { entry, feature } of visible) drawTrail(pen, entry, feature, screen);
    for (const { entry, feature, opacity, place, holder, named, chosen } of visible) {
      const [x, y] = screen(place), bad = entry.status > STALE, unclear = entry.matters && has(drive, entry.sample, CANNOT_TELL);
      pen.beginPath();
      pen.arc(x, y, chosen ? 5 : 3.5, 0, 2 * Math.PI);
      pen.fillStyle = bad ? "#ff5a52" : entry.status === STALE ? GREY : unclear ? BLUE : chosen ? "#ffffff" : "#8fb4e8";
      pen.fill();
      const text = named || (unclear ? "cannot tell" : entry.status === OK ? entry.track.labels[feature] : `${bad ? "! " : ""}${drive.statuses[entry.status]}`);
      if (chosen || opacity || unclear || entry.status !== OK || visible.length < 16) {
        const colour = bad ? "#ff8a84" : named ? "#ffb066" : chosen ? "#ffffff" : "#aab4c3";
        label(text, x, y + 16, { colour, size: named ? 13 : 11, bold: !!named }, named ? 3 : 1);
      }
      const size = Math.min(Math.max(camera.zoom * 4, 18), 36) * (holder ? 1.4 : 1);
      pen.globalAlpha = opacity;
      write(pen, "?", x, y - 6 - size / 2, { colour: holder ? ORANGE : "#ffd91a", size, bold: true, align: "center" });
      pen.globalAlpha = 1;
    }
    if (vehicle) label("← the vehicle", screen(vehicle)[0] + 44 + 2 * camera.zoom, screen(vehicle)[1], { colour: "#8fd0ff" }, 1);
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

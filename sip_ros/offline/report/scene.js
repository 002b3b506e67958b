// The bag's own markers, as `scene.py` flattens them. The pen must already be in metres.

// Where each frame that markers are locked to is in this one, as [x, y, yaw].
function posesIn(drive, frame, time) {
  const found = new Map();
  for (const { frame: own, poses } of drive.motions) {
    const [fixed, ...pose] = poses[firstThat(0, poses.length, at => poses[at][0] > time) - 1]?.[1] ?? [];
    if (fixed === frame) found.set(own, pose);
  }
  return found.set(frame, [0, 0, 0]);
}

function drawScene(pen, drive, frame, time, pixel) {
  const poses = posesIn(drive, frame, time);
  for (const [since, until, shapeFrame, kind, colour, x, y, yaw, length, width, points] of drive.scene) {
    if (time < since || time > until || (time === until && until < drive.end) || !poses.has(shapeFrame)) continue;
    pen.save();
    for (const [across, up, turn] of [poses.get(shapeFrame), [x, y, yaw]]) {
      pen.translate(across, up);
      pen.rotate(turn);
    }
    pen.fillStyle = pen.strokeStyle = colour;
    pen.beginPath();
    if (kind === "box") pen.rect(-length / 2, -width / 2, length, width);
    else if (kind === "round") pen.ellipse(0, 0, length / 2, width / 2, 0, 0, 2 * Math.PI);
    else {
      const run = { strip: points.length, lines: 4, triangles: 6 }[kind];
      if (kind === "triangles") pen.scale(length, width);
      for (let i = 0; i < points.length; i += 2) pen[i % run ? "lineTo" : "moveTo"](points[i], points[i + 1]);
    }
    pen.lineWidth = Math.max(length, pixel);
    if (kind === "strip" || kind === "lines") pen.stroke(); else pen.fill();
    pen.restore();
  }
}

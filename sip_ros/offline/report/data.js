// The samples of the drive, as `samples.py` packs them.

const OK = 0, STALE = 1, CANNOT_TELL = 32, ASSUMED = 64, BINDING = 128;

async function loadDrive(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let at = 4 + new DataView(bytes.buffer).getUint32(0, true);
  const drive = JSON.parse(new TextDecoder().decode(bytes.subarray(4, at)));
  for (const [name, length] of Object.entries(drive.columns)) {
    drive[name] = unpackColumn(bytes.subarray(at, (at += 4 * length)), length);
  }
  drive.crowded = new Set(drive.crowded.map(tick => drive.times[tick]));
  indexTracks(drive);
  return drive;
}

function unpackColumn(planes, length) {
  const column = new Int32Array(length);
  for (let i = 0, value = 0; i < length; i++) {
    const step = planes[i] | planes[length + i] << 8 | planes[2 * length + i] << 16 | planes[3 * length + i] << 24;
    column[i] = value = value + (step >>> 1 ^ -(step & 1)) | 0;
  }
  return column;
}

// A track's samples are first..after. Its explained ones have a cell for each feature: see `cellOf`.
function indexTracks(drive) {
  let sample = 0, cell = 0;
  drive.rank = new Int32Array(drive.tick.length);  // of the latest explained sample of the track, or -1
  for (const model of drive.models) model.largest = 1;
  drive.tracks = drive.tracks.map(([name, index, count, frame]) => {
    const model = drive.models[index] ?? { name: "", features: [], labels: [], actions: [] };
    const track = { name, model, frame, first: sample, after: sample + count, cell, explained: 0 };
    for (; sample < track.after; sample++) {
      if (statusOf(drive, sample) === OK) track.explained++;
      drive.rank[sample] = track.explained - 1;
    }
    for (const end = cell + track.explained * model.features.length; cell < end; cell++) {
      if (drive.share[cell] > model.largest) model.largest = drive.share[cell];
    }
    track.start = timeOf(drive, track.first);
    track.end = timeOf(drive, track.after - 1) + drive.step;
    return track;
  });
}

const statusOf = (drive, sample) => drive.status[sample] % CANNOT_TELL;
const cannotTell = (drive, sample) => !!(drive.status[sample] & CANNOT_TELL);
const isAssumed = (drive, sample) => !!(drive.status[sample] & ASSUMED);
const isBinding = (drive, sample) => drive.status[sample] >= BINDING;
const isUnknown = (drive, sample) => drive.action[sample] < 0;
const actionOf = (drive, track, sample) => track.model.actions[drive.action[sample]] ?? "unknown action";
const timeOf = (drive, sample) => drive.times[drive.tick[sample]];
const cellOf = (drive, track, sample, feature) => track.cell + feature * track.explained + drive.rank[sample];
const opacityOf = (drive, cell) => drive.opacity[cell] / drive.opacityLevels;

// The first sample of the track that is later than this time.
function sampleAfter(drive, track, time) {
  let low = track.first, high = track.after;
  while (low < high) {
    const middle = low + high >> 1;
    if (timeOf(drive, middle) <= time + 1e-6) low = middle + 1; else high = middle;
  }
  return low;
}

// What was on display at this time: the selected instance, the binding ones, then by their brightest "?".
function liveAt(drive, time, selected) {
  const live = [];
  for (const track of drive.tracks) {
    if (track.start > time + 1e-6 || track.end < time) continue;
    const sample = sampleAfter(drive, track, time) - 1;
    if (sample < track.first || time - timeOf(drive, sample) >= drive.step - 1e-6) continue;
    const status = statusOf(drive, sample), binding = isBinding(drive, sample);
    const cells = drive.rank[sample] < 0 ? [] : track.model.features.map((_, f) => cellOf(drive, track, sample, f));
    const brightest = status === OK ? Math.max(0, ...cells.map(cell => opacityOf(drive, cell))) : 0;
    const order = 8 * (track.name === selected) + 4 * binding + 2 * (status > STALE) + brightest;
    live.push({ track, sample, status, binding, cells, brightest, order });
  }
  return live.sort((a, b) => b.order - a.order);
}

// The tick that is on display at this time: the nearest, unless nothing was live then.
function tickAt(drive, time) {
  let low = 0, high = drive.times.length - 1;
  while (low < high) {
    const middle = low + high >> 1;
    if (drive.times[middle] + drive.times[middle + 1] < 2 * time) low = middle + 1; else high = middle;
  }
  return Math.abs(drive.times[low] - time) < drive.step ? drive.times[low] : time;
}

// In a form that leads `--at` back to the same beliefs: to a millisecond, rounded up, unless the next one is nearer.
function clockText(drive, time, withFraction = true) {
  const isOffset = drive.localOrigin === null || time < drive.localSince;
  const unit = drive.crowded.has(time) ? 1 : 1e6;
  const nanoseconds = Math.ceil(Math.round(((isOffset ? 0 : drive.localOrigin) + time) * 1e9) / unit) * unit;
  const seconds = Math.floor(nanoseconds / 1e9), digits = String(nanoseconds % 1e9).padStart(9, "0");
  const fraction = withFraction ? `.${digits.replace(/0{1,8}$/, "")}` : "";
  return isOffset ? `+${seconds}${fraction} s` : new Date(1000 * seconds).toISOString().slice(11, 19) + fraction;
}

const shareText = (model, units) => (units * model.unit).toFixed(Math.min(12, Math.max(0, Math.round(-Math.log10(model.unit)))));

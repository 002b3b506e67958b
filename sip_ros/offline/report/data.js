// The samples of the drive, as `samples.py` packs them. A tick is an index into `drive.times`.

const OK = 0, STALE = 1, STATUS_BITS = 15;
const CANNOT_TELL = 16, UNREPORTED = 32, BINDING = 64, ACTING = 128, UNKNOWN_ACTION = 256, JOINT = 512;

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
  drive.untils = drive.times.map((time, tick) => Math.min(time + drive.step, drive.times[tick + 1] ?? Infinity));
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
  drive.tracks = drive.tracks.map(([name, index, count, labels]) => {
    const model = drive.models[index] ?? { name: "", features: [] };
    const track = { name, model, labels, first: sample, after: sample + count, cell, explained: 0 };
    for (; sample < track.after; sample++) {
      if (statusOf(drive, sample) === OK) track.explained++;
      drive.rank[sample] = track.explained - 1;
    }
    for (const end = cell + track.explained * labels.length; cell < end; cell++) {
      if (drive.share[cell] > model.largest) model.largest = drive.share[cell];
    }
    track.start = timeOf(drive, track.first);
    track.end = untilOf(drive, track.after - 1);
    return track;
  });
}

const statusOf = (drive, sample) => drive.status[sample] & STATUS_BITS;
const has = (drive, sample, flag) => !!(drive.status[sample] & flag);
const actionOf = (drive, sample) => drive.texts[drive.action[sample]];
const timeOf = (drive, sample) => drive.times[drive.tick[sample]];
const untilOf = (drive, sample) => drive.untils[drive.tick[sample]];
const cellOf = (drive, track, sample, feature) => track.cell + feature * track.explained + drive.rank[sample];
const opacityOf = (drive, cell) => drive.opacity[cell] / drive.opacityLevels;
const vehicleAt = (drive, tick) => drive.vehicles[drive.vehicle[tick] ?? 0];
const missedBy = vehicle => vehicle.cause === "no_input" ? vehicle.silent : [];  // otherwise they may just have ended

// The first index from low to high that passes a test, which all later ones pass too.
function firstThat(low, high, passes) {
  while (low < high) {
    const middle = low + high >> 1;
    if (passes(middle)) high = middle; else low = middle + 1;
  }
  return low;
}

const sampleAfter = (drive, track, time) => firstThat(track.first, track.after, sample => timeOf(drive, sample) > time);

// The tick to show for a time, or -1 if nothing was live then. A belief is shown from the tick that follows it, so a
// time that names one leads to the next tick, unless it is just a tick's own time, rounded up. Others lead to the nearest.
function tickFor(drive, time, isNamed) {
  const { times } = drive, next = firstThat(0, times.length, tick => times[tick] >= time), last = next - 1;
  const since = time - (times[last] ?? -Infinity), until = (times[next] ?? Infinity) - time;
  if (isNamed ? since < 1e-3 && !drive.crowded.has(times[last]) : since < Math.min(until, drive.step)) return last;
  return until <= drive.step + 1e-6 ? next : since < drive.step ? last : -1;
}

// What was on display at a tick, most important first.
function liveAt(drive, tick, selected) {
  const live = [], time = drive.times[tick], vehicle = vehicleAt(drive, tick);
  for (const track of tick < 0 ? [] : drive.tracks) {
    if (track.start > time || track.end < time) continue;
    const sample = sampleAfter(drive, track, time) - 1;
    if (drive.tick[sample] !== tick) continue;
    const status = statusOf(drive, sample), binding = has(drive, sample, BINDING);
    const cells = drive.rank[sample] < 0 ? [] : track.labels.map((_, f) => cellOf(drive, track, sample, f));
    const brightest = status === OK ? Math.max(0, ...cells.map(cell => opacityOf(drive, cell))) : 0;
    const holder = vehicle.holders.includes(track.name), silent = missedBy(vehicle).includes(track.name);
    const faulty = silent || status > STALE || has(drive, sample, UNKNOWN_ACTION);
    const matters = track.name === selected || holder || faulty || has(drive, sample, ACTING);
    const order = 64 * (track.name === selected) + 32 * holder + 16 * faulty + 8 * matters + 4 * binding + 2 * (status === OK) + brightest;
    live.push({ track, sample, status, binding, holder, silent, matters, cells, brightest, order });
  }
  return live.sort((a, b) => b.order - a.order);
}

const shareText = (model, units) => (units * model.unit).toFixed(Math.min(12, Math.max(0, Math.round(-Math.log10(model.unit)))));

// Times as `sip-ros replay --at` takes and prints them. A time here is seconds from the start of the bag.
// `drive.spans` are the stretches in which the writer's local clock ran evenly. Nanoseconds since 1970 need a BigInt.

const SECOND = 1_000_000_000n, DAY = 86_400n * SECOND, EARLIEST_DATE = 1e9, NEAR_ENOUGH = 0.05;
const NUMBER = String.raw`(\d+\.?\d*|\.\d+)`;
const OFFSET = new RegExp(`^(?:${NUMBER}h)?(?:${NUMBER}m(?:in)?)?(?:${NUMBER}s?)?$`);
const COLON_OFFSET = new RegExp(String.raw`^(?:(\d+):)?(\d+):${NUMBER}$`);
const CLOCK_TIME = /^(?:(\d{4}-\d\d-\d\d)(?:T| +|$))?(?:(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *(?:([-+])(\d\d):?(\d\d)?|([A-Z]{1,5}))?)?$/;
const FORMS = "Write a clock time (14:32:05), a date and time (2026-03-01T14:32:05Z) or an offset (90, +1:30, -10s).";

const nanoseconds = seconds => BigInt(Math.round(seconds * 1e9));
const fractionOf = (digits = "") => BigInt(digits.slice(0, 9).padEnd(9, "0"));
const spanAt = (drive, time) => drive.spans.findLast(span => span.start <= time) ?? drive.spans[0];
const timeIn = (span, unix) => Number(unix - BigInt(span.origin)) / 1e9;

// The plainest form that leads back to this moment alone. It is rounded up to a millisecond, to follow the message,
// unless the next message is nearer than that.
function clockText(drive, time) {
  const span = spanAt(drive, time), unit = drive.crowded.has(time) ? 1n : 1_000_000n;
  const roundedUp = value => (value + unit - 1n) / unit * unit;
  const fraction = value => `.${String(value % SECOND).padStart(9, "0").replace(/0{6}$/, "").replace(/^(\d)00$/, "$1")}`;
  if (span.isWall) {
    const unix = roundedUp(BigInt(span.origin) + nanoseconds(time));
    const [date, hours] = new Date(1000 * (Number(unix / SECOND) + span.ahead)).toISOString().slice(0, 19).split("T");
    const zone = (span.ahead < 0 ? "-" : "+") + new Date(1000 * Math.abs(span.ahead)).toISOString().slice(11, 16);
    const plain = hours + fraction(unix);
    const text = [plain, plain + zone, `${date}T${plain}`, `${date}T${plain}${zone}`].find(form => {
      const found = clockTimes(drive, form).filter(([, miss]) => !miss);
      return found.length === 1 && found[0][0] === timeIn(span, unix);
    });
    if (text) return text;
  }
  const offset = roundedUp(nanoseconds(time));
  return `+${offset / SECOND}${fraction(offset)}`;
}

// The time that a text names. Otherwise it throws a sentence for the reader.
function parseTime(drive, text) {
  const written = text.trim(), [, sign, rest] = written.match(/^([-+]?)(.*)$/s);
  const offset = rest && (rest.replaceAll(" ", "").toLowerCase().match(OFFSET) ?? (sign && rest.match(COLON_OFFSET)));
  let found;
  if (offset) {
    const seconds = 3600 * (offset[1] ?? 0) + 60 * (offset[2] ?? 0) + +(offset[3] ?? 0), [whole, digits] = rest.split(".");
    const isBare = !sign && /^\d+\.?\d*$/.test(rest), asOffset = withMiss(sign === "-" ? drive.length - seconds : seconds, 0, drive.length);
    found = isBare && seconds >= EARLIEST_DATE ? drive.spans.map(span => within(span, BigInt(whole) * SECOND + fractionOf(digits))) : [asOffset];
    if (isBare && !rest.includes(".") && found.every(([, miss]) => miss)) {
      found.push(withMiss(Number(BigInt(rest) - BigInt(drive.origin)) / 1e9, 0, drive.length));  // as --json prints a time
    }
  } else found = clockTimes(drive, written);
  if (!found.length) throw new RangeError(`“${written}” is not a time. ${FORMS}`);
  const exact = found.filter(([, miss]) => !miss).map(([time]) => clockText(drive, time));
  if (exact.length > 1) throw new RangeError(`The bag holds ${written} more than once: give ${exact.slice(0, 5).join(" or ")}.`);
  const [time, miss] = found.reduce((a, b) => b[1] < a[1] ? b : a);
  if (miss > NEAR_ENOUGH || withMiss(time, drive.start, drive.end)[1] > NEAR_ENOUGH) {
    throw new RangeError(`${written} is outside this report, which runs from ${clockText(drive, drive.start)} to ${clockText(drive, drive.end)}.`);
  }
  return time;
}

// The nearest time from low to high, and by how much it misses.
function withMiss(time, low, high) {
  const nearest = Math.min(Math.max(time, low), high);
  return [nearest, Math.abs(time - nearest)];
}

const within = (span, unix) => withMiss(timeIn(span, unix), span.start, span.end);

// What a clock time can mean, in each span and on each of its days. None if it is not a clock time.
function clockTimes(drive, text) {
  const match = text && text.toUpperCase().match(CLOCK_TIME);
  if (!match) return [];
  const [, date, hour = 0, minute = 0, second = 0, digits, sign, hours, minutes = 0, zone] = match;
  if (hour > 23 || minute > 59 || second > 59 || (date && Number.isNaN(Date.parse(date)))) return [];
  const given = sign ? (sign + 1) * (3600 * hours + 60 * minutes) : ["Z", "UTC", "GMT"].includes(zone) ? 0 : null;
  const dated = drive.spans.filter(span => span.isWall);
  return (dated.length ? dated : drive.spans).filter(span => given !== null || !zone || zone === span.zone).flatMap(span => {
    const inDay = BigInt(3600 * hour + 60 * minute + +second - (given ?? span.ahead)) * SECOND + fractionOf(digits);
    const first = (BigInt(span.origin) + nanoseconds(span.start)) / DAY - 1n;
    const days = date ? [BigInt(Date.parse(date) / 86_400_000)]
      : Array.from({ length: Math.min(Math.floor((span.end - span.start) / 86_400), 366) + 4 }, (_, day) => first + BigInt(day));
    return days.map(day => within(span, day * DAY + inDay));
  });
}

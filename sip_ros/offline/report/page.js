// The state of the page, and the controls that change it. The address follows it, as `#t=TIME&instance=ID`.

const byId = id => document.getElementById(id);
const drive = await loadDrive(byId("data").textContent);
const length = drive.end - drive.start, slider = byId("slider"), zoom = byId("zoom"), field = byId("goto");
const tabs = [...document.querySelectorAll("#tabs button")];
const itemsOf = list => [...document.querySelectorAll(`#${list} li[data-start]`)].map(node => ({
  node, start: +node.dataset.start, end: +node.dataset.end, time: +node.querySelector("time").dataset.time, instance: node.dataset.instance,
}));
const lists = Object.fromEntries(["holds", "faults", "hesitations", "differences"].map(name => [name, itemsOf(name)]));
let drawings = [], playing = null, pressed = false, remembered = 0;

const view = {
  tick: -1, time: drive.start, start: drive.start, end: drive.start, live: [], filter: "",
  selected: null, item: null, everything: false, selections: 0,

  // The page shows only the moments that it has, and its clock says which: so one reading has one state.
  seek(time, isNamed = false) {
    const within = Math.min(Math.max(time, drive.start), drive.end);
    this.tick = tickFor(drive, within, isNamed);
    this.time = drive.times[this.tick] ?? within;
    if (isNamed || this.time < this.start || this.time > this.end) this.centre();
    draw();
  },

  centre() {
    const span = Math.min(+zoom.value, length);
    this.start = Math.min(Math.max(this.time - span / 2, drive.start), drive.end - span);
    this.end = this.start + span;
  },

  select(name, everything = false) {
    Object.assign(this, { selected: name, everything });
    this.selections++;
    byId("tracks").scrollTop = byId("moment").scrollTop = 0;
    draw();
  },

  // In a thinned drive, the sample after an item's time can be past its end.
  open(item, time = item.time) {
    this.item?.node.classList.remove("chosen");
    (this.item = item).node.classList.add("chosen");
    const tick = tickFor(drive, time, true), isPast = drive.times[tick] > item.end + 1e-6 && drive.times[tick - 1] >= item.start;
    this.seek(isPast ? drive.times[tick - 1] : time, true);
    this.select(item.instance ?? null);
  },
};

function draw() {
  view.live = liveAt(drive, view.tick, view.selected);
  slider.value = view.time;
  slider.ariaValueText = byId("clock").textContent = clockText(drive, view.time);
  byId("refusal").textContent = "";
  for (const drawing of drawings) drawing();
  if (!(playing || pressed) || performance.now() > remembered + 1000) remember();  // browsers limit how often
}

function remember() {
  const instance = view.selected === null ? "" : `&instance=${encodeURIComponent(view.selected.toWellFormed?.() ?? view.selected)}`;
  const hash = `#t=${clockText(drive, view.time)}${instance}`;
  remembered = performance.now();
  if (hash !== location.hash) history.replaceState(null, "", hash);
}

function goTo(text) {
  try {
    view.seek(parseTime(drive, text), true);
    return true;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    byId("refusal").textContent = error.message;
  }
}

function followAddress(hash) {
  const given = new URLSearchParams(hash.slice(1).replaceAll("+", "%2B"));  // a plus is a sign here, not a space
  if (!given.has("t")) return;
  view.select(given.get("instance"));
  goTo(given.get("t"));
}

function step(ticks) {
  const from = view.tick >= 0 ? view.tick : firstThat(0, drive.times.length, tick => drive.times[tick] > view.time) - (ticks > 0);
  view.seek(drive.times[Math.min(Math.max(from + ticks, 0), drive.times.length - 1)]);
}

function togglePlay() {
  const run = playing = playing ? null : { last: performance.now(), shown: null };
  byId("play").textContent = playing ? "Pause" : "Play";
  view.seek(view.time < drive.end || !playing ? view.time : drive.start);
  requestAnimationFrame(function advance(now) {
    if (!run || playing !== run) return;
    run.time = (view.time === run.shown ? run.time : view.time) + Math.max(now - run.last, 0) / 1000;
    view.seek(run.time);
    Object.assign(run, { last: now, shown: view.time });
    if (view.time < drive.end) requestAnimationFrame(advance); else togglePlay();
  });
}

function showList(name) {
  for (const tab of tabs) byId(tab.getAttribute("aria-controls")).hidden = (tab.ariaSelected = String(tab.value === name)) === "false";
}

function fillLegend() {
  const named = new Set();
  drive.action.forEach((action, sample) => statusOf(drive, sample) || has(drive, sample, UNKNOWN_ACTION) || named.add(action));
  const entries = [
    ...[...named].slice(0, ACTION_COLOURS.length).map(action => ["action", drive.texts[action], actionColour(drive.texts[action])]),
    ["assumed", "pale: none reported", ACTION_COLOURS[0] + "55"], ["stale", "stale", GREY], ["refused", "refused", RED], ["share", "worth knowing", AMBER], ["cannot-tell", "cannot tell", BLUE + "40"],
    ["holder", "holds the vehicle", ORANGE, 3], ["best", "not its model's best", INK, 2],
    ...lists.differences.length ? [["difference", "other tables differ", PURPLE, 3]] : [],
  ];
  for (const [name, text, background, height = 10] of entries) {
    const swatch = element("i");
    Object.assign(swatch.style, { background, height: `${height}px` });
    byId("legend").appendChild(term(name, text)).prepend(swatch);
  }
}

for (const [seconds, name] of [[10, "10 s"], [30, "30 s"], [120, "2 min"], [600, "10 min"]]) {
  if (seconds < length) zoom.add(new Option(name, seconds));
}
zoom.add(new Option("whole drive", length));
zoom.value = length > 90 ? 30 : length;
Object.assign(slider, { min: drive.start, max: drive.end });
for (const time of document.querySelectorAll("[data-crowded]")) drive.crowded.add(+time.dataset.time);
for (const time of document.querySelectorAll("time")) time.textContent = clockText(drive, +time.dataset.time);
fillLegend();
explainTerms(byId("tip"));

slider.addEventListener("input", () => view.seek(+slider.value));
field.addEventListener("keydown", event => {
  if (event.key !== "Enter" || !goTo(field.value)) return;
  field.value = "";
  field.blur();
});
addEventListener("keydown", event => {
  const isTyping = event.target.matches("select, input:not(#slider)") && (event.target.value || !event.key.startsWith("Arrow"));
  if (isTyping || event.ctrlKey || event.altKey || event.metaKey) return;
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  pressed = event.repeat;
  if (direction) step(direction * (event.shiftKey ? 10 : 1));
  else if (event.key === " " && !event.target.matches("button, summary")) togglePlay();
  else if (event.key === "Escape") view.select(null);
  else return;
  event.preventDefault();
});
addEventListener("pointerdown", () => pressed = true, true);
for (const type of ["pointerup", "pointercancel", "keyup"]) addEventListener(type, () => { pressed = false; remember(); });
addEventListener("hashchange", event => followAddress(new URL(event.newURL).hash));
addEventListener("resize", draw);
zoom.addEventListener("change", () => { view.centre(); draw(); });
byId("filter").addEventListener("input", event => { view.filter = event.target.value.toLowerCase(); byId("tracks").scrollTop = 0; draw(); });
byId("play").addEventListener("click", togglePlay);
byId("fit").addEventListener("click", () => view.select(null, !view.everything));
for (const tab of tabs) tab.addEventListener("click", () => showList(tab.value));
for (const item of Object.values(lists).flat()) {
  item.node.addEventListener("click", event => view.open(item, +(event.target.closest("time")?.dataset.time ?? item.time)));
}

document.body.classList.add("ready");
const linked = location.hash, opening = byId("differences") ? "differences" : "holds";
showList(opening);
const strips = [["faults listed", RED, lists.faults], ["other tables differ", PURPLE, lists.differences], ["hesitations listed", "#b9852a", lists.hesitations]];
drawings = [
  makeOverview(byId("overview"), drive, view, strips), makeTimeline(byId("timeline"), drive, view, lists.differences),
  makeMap(byId("map"), drive, view), makeMoment(byId("moment"), drive, view),
];
const [first] = [...lists[opening], ...Object.values(lists).flat()];
if (first && !linked) view.open(first); else view.seek(drive.start, true);
followAddress(linked);

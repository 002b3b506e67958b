// The state of the page, and the controls that change it. `#t=SECONDS` in the address opens it at that offset.

const LINGER = 3;  // seconds on either side of a chosen hesitation in which it stays chosen
const byId = id => document.getElementById(id);
const drive = await loadDrive(byId("data").textContent);
const length = drive.end - drive.start, slider = byId("slider"), zoom = byId("zoom");
const items = [...document.querySelectorAll("li[data-time]")];
let drawings = [], playing = null;

const view = {
  time: drive.start, start: drive.start, end: drive.start, live: [], filter: "",
  selected: null, everything: false, selections: 0, pinned: null, marked: null,

  seek(time, centre = false) {
    this.time = Math.min(Math.max(time, drive.start), drive.end);
    if (this.marked && (this.time < this.marked[0] - LINGER || this.time > this.marked[1] + LINGER)) {
      this.selected = this.marked = null;  // the view goes back to whichever instance binds
      for (const item of items) item.classList.remove("chosen");
    }
    if (centre || this.time < this.start || this.time > this.end) {
      const span = Math.min(+zoom.value, length);
      this.start = Math.min(Math.max(this.time - span / 2, drive.start), drive.end - span);
      this.end = this.start + span;
    }
    draw();
  },

  select(name, item = null) {
    this.selected = name;
    this.everything = name === null;
    this.selections++;
    this.marked = item && [+item.dataset.start, +item.dataset.end + drive.step];
    for (const other of items) other.classList.toggle("chosen", other === item);
    if (item) {
      this.pinned = name;
      byId("tracks").scrollTop = 0;
    }
    // A belief is on display from the tick that follows its arrival.
    this.seek(item ? drive.times.find(time => time >= +item.dataset.time) ?? drive.end : this.time, !!item);
  },
};

function draw() {
  const shown = tickAt(drive, view.time);
  view.live = liveAt(drive, shown, view.selected);
  slider.value = view.time;
  slider.ariaValueText = byId("clock").textContent = clockText(drive, shown);
  for (const drawing of drawings) drawing();
}

function togglePlay() {
  const from = view.time < drive.end ? view.time : drive.start;
  const run = playing = playing ? null : { last: performance.now() };
  byId("play").textContent = playing ? "Pause" : "Play";
  view.seek(from);
  requestAnimationFrame(function advance(now) {
    if (!run || playing !== run) return;
    view.seek(view.time + Math.max(now - run.last, 0) / 1000);
    run.last = now;
    if (view.time < drive.end) return requestAnimationFrame(advance);
    playing = null;
    byId("play").textContent = "Play";
  });
}

function fillLegend() {
  const actions = [...new Set(drive.models.flatMap(model => model.actions))];
  const entries = [
    ...actions.slice(0, ACTION_COLOURS.length).map(name => [name, actionColour(name)]),
    ["stale", GREY], ["not explained", RED], ["share with a “?”", AMBER], ["without", UNLIT],
    ["cannot tell", BLUE + "40"], ["binding", "#ff7300", 2], ["not the tables' best", INK, 2],
  ];
  for (const [name, background, height = 10] of entries) {
    const entry = byId("legend").appendChild(element("span", "", name)), swatch = element("i");
    Object.assign(swatch.style, { background, height: `${height}px` });
    entry.prepend(swatch);
  }
}

for (const [seconds, name] of [[10, "10 s"], [30, "30 s"], [120, "2 min"], [600, "10 min"]]) {
  if (seconds < length) zoom.add(new Option(name, seconds));
}
zoom.add(new Option("whole drive", length));
zoom.value = length > 60 ? 30 : length;
Object.assign(slider, { min: drive.start, max: drive.end });
fillLegend();

slider.addEventListener("input", () => view.seek(+slider.value));
slider.addEventListener("keydown", event => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!direction) return;
  event.preventDefault();
  view.seek(view.time + direction * drive.step * (event.shiftKey ? 10 : 1));
});
zoom.addEventListener("change", () => view.seek(view.time, true));
byId("filter").addEventListener("input", event => { view.filter = event.target.value.toLowerCase(); draw(); });
byId("play").addEventListener("click", togglePlay);
byId("fit").addEventListener("click", () => view.select(null));
for (const item of items) item.firstElementChild.addEventListener("click", () => view.select(item.dataset.instance, item));
addEventListener("resize", draw);

drawings = [
  makeOverview(byId("overview"), drive, view, document.querySelectorAll("#hesitations [data-time]")),
  makeTimeline(byId("timeline"), drive, view),
  makeMap(byId("map"), drive, view), makeMoment(byId("moment"), drive, view),
];
document.body.classList.add("ready");
const linked = parseFloat(new URLSearchParams(location.hash.slice(1)).get("t"));
if (Number.isFinite(linked)) view.seek(linked, true);
else if (items.length) view.select(items[0].dataset.instance, items[0]);
else view.seek(drive.times[0] ?? drive.start, true);

"""`sip-ros report`, opened in Chromium."""

import json
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from belief_messages import anchor, at, belief, header
from odd_clocks import CLOCKS, drive
from plan_messages import modes, planned_drive
from recordings import blank, noisy_drive, record, sip_ros_command
from served_models import DONE, at_the_light, tables

import sip_ros
from sip_ros.offline.bag.definitions import known_types
from sip_ros.offline.bag.reader import Bag
from sip_ros.offline.places import TF_MESSAGE
from sip_ros.offline.report import page as report_page
from sip_ros.offline.report import samples, scene
from sip_ros.offline.republish import MARKER_ARRAY
from sip_ros.service.belief import SECOND

TOPIC = "/pomdp/a/belief"
COUNT_PIXELS = """([id, r, g, b, near = 30]) => {
  const canvas = document.getElementById(id);
  const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  let count = 0;
  for (let i = 0; i < data.length; i += 4) count += Math.hypot(data[i] - r, data[i + 1] - g, data[i + 2] - b) < near;
  return count;
}"""
MIDDLE_OF_GREEN = """() => {
  const map = document.getElementById("map"), xs = [];
  const data = map.getContext("2d").getImageData(0, 0, map.width, map.height).data;
  for (let i = 0; i < data.length; i += 4) if (data[i + 1] > 180 && data[i] < 30) xs.push(i / 4 % map.width);
  return xs.reduce((a, b) => a + b) / xs.length / map.width;
}"""
LISTED = """id => [...document.querySelectorAll(`#${id} [data-start]`)].map(item => ({
  start: +item.dataset.start, instance: item.dataset.instance,
  times: [...item.querySelectorAll("time")].map(time => time.textContent),
  text: item.querySelector(".text").textContent, more: item.querySelector(".more")?.textContent,
}))"""
VISIT = """times => times.map(time => {
  const field = Object.assign(document.getElementById("goto"), { value: time });
  field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  const texts = ["clock", "answer", "cause", "refusal"].map(id => [id, document.getElementById(id).textContent]);
  const cards = [...document.querySelectorAll("#moment div.instance")];
  const named = cards.map(card => [card.querySelector(".name").textContent, card.textContent]);
  return { ...Object.fromEntries(texts), cards: Object.fromEntries(named) };
})"""
SWEEP = """([from, to, step]) => Array.from({ length: (to - from) / step }, (_, k) => {
  Object.assign(document.getElementById("slider"), { value: from + k * step }).dispatchEvent(new Event("input"));
  return ["clock", "now"].map(id => document.getElementById(id).textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def report(browser, folder, tmp_path):
    """Opens a bag's report with the network off. The page must raise no error, and ask for nothing."""
    page, events = browser.new_page(offline=True, viewport={"width": 1440, "height": 960}), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda happened: events.append(happened))
    page.on("console", lambda message: message.type == "error" and events.append(message))
    page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or events.append(request))

    def show(bag, *more, served=folder):
        sip_ros_command(
            "report", bag, *(("--tables", served) if served else ()), "-o", tmp_path / "report.html", *more
        )
        page.goto("about:blank")
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body.ready")
        return page

    yield show
    page.close()
    assert events == []


def slide(page, seconds):
    page.eval_on_selector(
        "#slider", "(s, t) => { s.value = t; s.dispatchEvent(new Event('input')); }", seconds
    )


def go_to(page, text):
    page.fill("#goto", text)
    page.press("#goto", "Enter")
    return page.inner_text("#refusal") or page.inner_text("#clock")


def printed(bag, folder, *more):
    lines = sip_ros_command("replay", bag, "--tables", folder, "--json", *more).stdout.splitlines()
    return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    """The binding instance meets one thing after another. It is silent from 14 s to 74 s; `passed` just ends."""
    red, unsure, green = (at_the_light(chance, 0.05) for chance in (0.0, 0.5, 1.0))
    events = {
        range(20): (green, "go"),
        range(20, 60): (red, "stop"),
        range(60, 90): (unsure, "stop"),
        range(90, 100): (green, "go"),
        range(100, 115): (green, "stop"),
        range(115, 120): (np.full(24, np.nan), "stop"),
        range(120, 125): ([0.5, 0.5], "stop"),
        range(125, 130): (green, "PROCEED"),
        range(130, 140): (green, "go"),
        range(740, 760): (green, "go"),
    }

    def messages():
        for k, (row, action) in ((k, event) for steps, event in events.items() for k in steps):
            time = at(k / 10) + 333_700_000  # just after a tick of 30 Hz, and within its millisecond
            fields = {"probabilities": row, "action": action, "step": k + 1, "binding": True}
            yield time, TOPIC, belief("main", time, anchors=[anchor("light", 5.0)], **fields)
            if k < 30:
                yield time, "/pomdp/b/belief", belief("passed", time, probabilities=unsure)

    return record(tmp_path_factory.mktemp("eventful") / "eventful.mcap", messages())


def test_it_opens_at_the_longest_hold(report, junction, folder):
    page, found = report(junction), printed(junction, folder)
    holds = [line for line in found if line["kind"] == "hold"]
    assert page.locator("#holds .text").all_inner_texts() == [hold["text"] for hold in holds]
    assert page.inner_text("#answer") == holds[0]["text"]
    assert holds[0]["ending"] in page.inner_text("#holds .chosen")
    assert page.inner_text("#clock") == page.inner_text("#holds .chosen .line time")
    assert page.inner_text("#moment .instance .line").split()[:3] == ["main", "holds", "it"]


def test_a_hesitation_leads_to_the_moment_that_it_prints(report, junction, folder, zone):
    page, found = report(junction), tables("light").explain(at_the_light(0.5, 0.05))
    page.click("#tabs [value=hesitations]")
    first, second = page.locator("#hesitations [data-start]").all()
    for item, time in ((second, "00:13:24.0"), (first, "00:13:30.0")):
        item.click()
        assert page.inner_text("#clock") == item.locator("time").inner_text() == time
        assert time in sip_ros_command("replay", junction, "--tables", folder).stdout
    assert (
        "Waiting for 5.0 s because it was unsure whether the traffic light was green." in first.inner_text()
    )
    assert "If it knew the traffic light was green" in first.inner_text()
    figures = [float(text) for text in page.locator(".chosen .figure").all_inner_texts()]
    assert figures == pytest.approx(found.shares, abs=0.02 * found.shares.max())


@pytest.mark.parametrize("most_ticks", [10_000, 100])
def test_every_time_that_it_prints_leads_replay_to_what_it_shows(
    report, eventful, folder, tmp_path, monkeypatch, most_ticks
):
    monkeypatch.setattr(samples, "_MOST_TICKS", most_ticks)
    (config := tmp_path / "fast.yaml").write_text("/**: {ros__parameters: {rate: 30.0}}")
    page = report(eventful, "--config", config)
    assert page.locator("#thinned").count() == (most_ticks == 100)

    @cache
    def replayed(time):
        *instances, vehicle = printed(eventful, folder, "--config", config, "--at", time)
        return vehicle, {each["instance"]: each for each in instances}

    for hold in page.evaluate(LISTED, "holds"):
        assert replayed(hold["times"][0])[0]["text"] == hold["text"]
        assert all(replayed(time)[0]["cause"] for time in hold["times"][:3])
    for fault in page.evaluate(LISTED, "faults"):
        found = replayed(fault["times"][0])[1][fault["instance"]]
        assert found["status"] or found["action_differs"]
    for hesitation in page.evaluate(LISTED, "hesitations"):
        assert replayed(hesitation["times"][0])[1]["main"]["if_it_knew"] in hesitation["more"]

    times = {*page.locator("time").all_text_contents(), *map(str, [*np.arange(0.7, 17, 1.3), 45.0, 74.5])}
    moments = {moment["clock"]: moment for moment in page.evaluate(VISIT, sorted(times))}
    assert {moment["cause"] for moment in moments.values()} == {
        "not held",
        "belief",
        "doubt",
        "planner",
        "no input",
    }
    for time, moment in moments.items():
        vehicle, instances = replayed(time)
        assert (moment["answer"], moment["cards"].keys()) == (vehicle["text"], instances.keys()), time
        for name, found in instances.items():
            said = found["if_it_knew"] if any(found["opacity"]) else found["status_text"].partition(" The")[0]
            assert said in moment["cards"][name], time


def test_a_reading_of_the_clock_has_one_state(report, eventful, tmp_path):
    (config := tmp_path / "fast.yaml").write_text("/**: {ros__parameters: {rate: 30.0}}")
    states = report(eventful, "--config", config).evaluate(SWEEP, [5.8, 6.2, 0.007])
    assert len(dict(states)) == len(set(map(tuple, states))) > 10
    assert len({state for _, state in states}) > 1
    assert not any("0 live" in state for _, state in states)


@pytest.mark.parametrize(
    "name", ["steady", "simulated", "set after boot", "back 10 s", "there and back", "end of summer time"]
)
def test_its_clock_reads_and_writes_times_as_replay_does(report, tmp_path, berlin, name):
    path = record(tmp_path / "bag.mcap", drive(CLOCKS[name][0]))
    page = report(path)
    with Bag(path) as bag:
        clock = bag.clock
    moments = [clock.start + seconds * SECOND for seconds in (1, 9, 11, 19)]
    forms = ["90", "4", "+0:06", "0m7.5s", "-3s", "25:00", "soon", "23:13:25", "22:13:25Z", "02:59:55 CEST"]
    forms += ["2023-11-14T23:13:31+01:00", "1700000003.5", str(moments[2]), *map(clock.short, moments)]
    for form, shown in zip(forms, page.evaluate(VISIT, forms), strict=True):
        try:
            moment = clock.moment(form)
        except sip_ros.InputError:
            assert shown["refusal"], form
            continue
        assert not shown["refusal"], form
        assert -SECOND // 1000 <= clock.moment(shown["clock"]) - moment <= SECOND // 10 + SECOND // 1000, form
        assert clock.short(clock.moment(shown["clock"])) == shown["clock"]


def test_the_address_follows_the_moment_and_leads_back_to_it(report, junction, zone):
    page = report(junction)
    assert go_to(page, "-10s") == "00:13:29.9"
    page.keyboard.press("ArrowRight")
    page.click("#moment .name:text('main')")
    assert page.url.endswith("#t=00:13:30.0&instance=main")
    page.reload()
    page.wait_for_selector("#moment .chosen:has-text('main')")
    assert page.inner_text("#clock") == "00:13:30.0"
    for given, shown in (("00:13:25", "00:13:25.0"), ("+0:02", "00:13:22.0"), ("7", "00:13:27.0")):
        page.evaluate("text => location.hash = `t=${text}`", given)
        page.wait_for_selector(f"#clock:text('{shown}')")
    assert "outside this report" in go_to(page, "15:11:58")


def test_each_fault_is_named_at_its_time_and_an_end_is_none(report, eventful, junction):
    page = report(eventful)
    assert "main was silent for at least 60." in page.inner_text("#problems")
    faults = page.evaluate(LISTED, "faults")
    assert [round(fault["start"], 1) for fault in faults[1:]] == [11.5, 12.0, 12.5]
    assert {fault["instance"] for fault in faults} == {"main"}
    for fault, cause in zip(faults, ("stopped", "NaN", "24", "'PROCEED'"), strict=True):
        assert cause in fault["text"]
    go_to(page, "12.7")
    assert page.inner_text("#moment .action") == "unknown action"
    assert "“PROCEED”" in page.inner_text("#moment")
    assert "None: all 280 beliefs were explained" in report(junction).text_content("#faults")


def test_a_silence_is_a_fault_only_if_the_instance_comes_back(report, tmp_path):
    """Another instance holds the vehicle throughout, so its answer never lacks input."""

    def messages():
        for k in range(100):
            for name in ("stays", *["ends"] * (k < 10), *["pauses"] * (not 10 <= k < 40)):
                yield at(k / 10), f"/pomdp/{name}/belief", belief(name, action="stop", step=k + 1)

    faults = report(record(tmp_path / "bag.mcap", messages())).evaluate(LISTED, "faults")
    assert [fault["instance"] for fault in faults] == ["pauses"]


def test_a_selection_stays_in_view_and_keys_work_at_once(report, junction):
    page = report(junction)
    before = page.inner_text("#clock")
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#clock") < before
    slide(page, 3)
    page.click("#moment .name:text('other')")
    page.fill("#filter", "main")
    assert page.evaluate(COUNT_PIXELS, ["timeline", 255, 248, 230, 3]) > 10_000
    slide(page, 18)
    assert page.inner_text("#moment > :first-child") == "other is not live at this moment."
    slide(page, 4)
    assert page.inner_text("#moment > :first-child .name") == "other"


def test_every_term_is_explained_where_it_appears(report, eventful):
    page = report(eventful)
    go_to(page, "7")
    terms = page.eval_on_selector_all("[data-term]", "all => all.map(each => each.dataset.term)")
    assert all(page.locator(f"#term-{term}").count() == 1 for term in set(terms))
    page.hover("#moment .figure")
    assert "how much better the planner would do" in page.inner_text("#tip")


def test_a_narrow_window_cuts_no_name(report, tmp_path):
    name = "perception/tracked_objects/pedestrian_0123456789abcdef0123456789abcdef"
    page = report(record(tmp_path / "bag.mcap", [(at(0), TOPIC, belief(name, action="stop"))]))
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.inner_text("#moment .name") == name
    cut = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.outerHTML)"
    assert page.eval_on_selector_all("html, section, .scrolls, .name", cut) == []


def test_a_hesitation_says_why(junction, folder, tmp_path):
    sip_ros_command("report", junction, "--tables", folder, "-o", tmp_path / "a.html")
    sip_ros_command("report", junction, "--tables", folder, "-o", tmp_path / "b.html")
    assert (
        tables("light").why(at_the_light(0.5, 0.05), brief=True).text[:25]
        in (tmp_path / "a.html").read_text()
    )
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


def test_the_markers_and_statuses_follow_the_slider(report, junction):
    page, opacity = report(junction), tables("light").explain(at_the_light(0.5, 0.05)).opacity[0]
    orange = (opacity * np.array([255, 115, 0]) + (1 - opacity) * np.array([20, 25, 30])).tolist()
    slide(page, 2)
    assert page.evaluate(COUNT_PIXELS, ["map", *orange]) == 0
    assert page.inner_text("#moment").count("Nothing is worth knowing.") == 2
    slide(page, 11)
    assert page.evaluate(COUNT_PIXELS, ["map", *orange]) > 20
    assert "stale" in page.inner_text("#moment")
    slide(page, 18)
    assert page.inner_text("#live") == "1 live"


def test_the_timeline_can_be_clicked_filtered_and_played(report, junction, zone):
    page = report(junction)
    assert page.evaluate(COUNT_PIXELS, ["timeline", 233, 154, 0]) > 3000
    width = page.locator("#timeline").bounding_box()["width"]
    page.click("#timeline", position={"x": 210 + (width - 222) * 5 / 19.9, "y": 40})
    assert page.inner_text("#clock") == "00:13:25.0"
    page.fill("#filter", "other")
    assert page.evaluate(COUNT_PIXELS, ["timeline", 233, 154, 0]) == 0
    page.click("#play")
    page.wait_for_selector("#clock:not(:text('00:13:25.0'))")


def test_names_from_bags_and_models_stay_text(report, tmp_path):
    name = '</script><img src=x onerror="alert(1)">{{7*7}}'
    model = tables("light").model
    features = tuple(replace(feature, label=name) for feature in model.features)
    sip_ros.build(replace(model, name=name, features=features)).save(tmp_path / "odd.tables")
    doubt = belief(
        name, frame=name, model=name, probabilities=at_the_light(0.5, 0.05), anchors=[anchor("light", 1)]
    )
    bag = record(tmp_path / "<b>.mcap", [(at(0), TOPIC, doubt), (at(0), TOPIC, belief("x", model="<img>"))])
    page = report(bag, served=tmp_path / "odd.tables")
    assert page.locator("img").count() == 0
    assert page.inner_text("h1") == "<b>.mcap"
    assert all(name in page.text_content(part) for part in ("#hesitations", "#moment", "#problems", "footer"))


def test_a_bag_of_which_nothing_can_be_explained_says_so(report, tmp_path):
    bag = record(tmp_path / "bag", [(at(0), TOPIC, belief(probabilities=np.full(24, np.nan)))])
    (bag / "metadata.yaml").unlink()
    page = report(bag)
    assert "metadata.yaml: missing" in page.inner_text("#problems")
    assert "No belief could be explained" in page.text_content("#hesitations")
    assert "no input" in page.inner_text("#holds")
    assert "invalid belief" in page.inner_text("#moment")


def test_a_long_drive_is_thinned_and_keeps_its_hesitations(report, junction, monkeypatch):
    monkeypatch.setattr(samples, "_MOST_ROWS", 200)
    monkeypatch.setattr(samples, "_MOST_WORDED", 0)
    page = report(junction)
    assert "one sample in 0.4 s" in page.inner_text("#thinned")
    assert "Waiting for 5.0 s" in page.text_content("#hesitations")
    slide(page, 11.1)
    assert page.inner_text("#live") == "2 live"
    assert "If it knew the traffic light was green" in page.inner_text("#moment")


def test_a_page_is_thinned_until_it_fits(folder, tmp_path, monkeypatch):
    bag, path = record(tmp_path / "bag.mcap", noisy_drive([tables("light")], 10)), tmp_path / "report.html"
    sip_ros_command("report", bag, "--tables", folder, "-o", path)
    monkeypatch.setattr(report_page, "_MOST_BYTES", limit := path.stat().st_size - 5000)
    sip_ros_command("report", bag, "--tables", folder, "-o", path)
    assert path.stat().st_size < limit


def test_a_moment_with_no_tick_is_as_replay_has_it(report, folder, tmp_path):
    """Nothing is live between an instance that ended and the next."""
    done = at_the_light(ego=DONE)
    messages = [(at(s), TOPIC, belief(f"a{s}", probabilities=done, action="go")) for s in (0, 30)]
    page = report(bag := record(tmp_path / "bag.mcap", messages))
    for shown in page.evaluate(VISIT, ["3", "5.15", "17.25", "29.85", "29.95"]):
        *instances, vehicle = printed(bag, folder, "--at", shown["clock"])
        assert (shown["answer"], len(shown["cards"])) == (vehicle["text"], len(instances))
        assert shown["cause"] == "no beliefs" or shown["cards"]


def test_a_planner_without_tables_has_a_row_for_each_road_user(report, tmp_path):
    """From 5 s on it has another plan, and another road user."""
    plans = {"plans": ["overtake", "wait"], "action": "overtake", "step": 51}
    later = (at(5), "/pomdp/turn/belief", modes({"the dog": 0.05}, header=header(at(5)), **plans))
    page = report(record(tmp_path / "bag.mcap", [*planned_drive(), later]), served=None)
    assert "doubt" in page.inner_text("#holds .chosen")
    assert "the child" in page.inner_text("#answer")
    assert page.locator("#moment .share > :first-child").all_inner_texts() == ["the child", "the jogger"]
    slide(page, 5)
    assert page.locator("#moment .share > :first-child").all_inner_texts() == ["the dog"]
    assert page.inner_text("#moment .action") == "overtake"


def test_differences_from_other_tables_are_listed(report, junction, folder, tmp_path):
    model = tables("light").model
    rewards = tuple(replace(term, values=np.maximum(term.values, -1.0)) for term in model.rewards)
    sip_ros.build(replace(model, rewards=rewards)).save(tmp_path / "bold.tables")
    arguments = ("--compare", tmp_path / "bold.tables")
    listed = [line for line in printed(junction, folder, *arguments) if line["kind"] in ("acts", "wonders")]
    page = report(junction, *arguments, "--top", 1)
    assert f"With the other tables: {listed[0]['text']}" in page.inner_text("#differences")
    assert f"longest of {len(listed)} are listed" in page.inner_text("#differences")
    assert page.locator("#differences .chosen").bounding_box()["y"] < 400
    assert all(page.evaluate(COUNT_PIXELS, [part, 123, 63, 181]) > 500 for part in ("overview", "timeline"))


@pytest.mark.parametrize("fits", [True, False])
def test_the_bags_own_markers_are_drawn_while_they_last(report, tmp_path, monkeypatch, fits):
    def car(action):
        marker, array = blank("visualization_msgs/msg/Marker"), blank(MARKER_ARRAY)
        marker.header.frame_id, marker.type, marker.action, marker.pose.orientation.w = "map", 1, action, 1
        marker.scale.x = marker.scale.y = 5
        marker.color.g = marker.color.a = 1
        array.markers = [marker]
        return MARKER_ARRAY, bytes(known_types().serialize_cdr(array, MARKER_ARRAY))

    def messages():
        for k in range(200):
            row = at_the_light(0.5 * (k == 100), 0.05)
            yield at(k / 10), TOPIC, belief(probabilities=row, action="stop", anchors=[anchor("light", 0)])
            yield at(k / 10), "/traffic", car(0 if k < 110 else 2)

    if not fits:
        monkeypatch.setattr(scene, "_BUDGET", 90 * len(car(0)[1]))  # enough for the hold and the hesitation
    page, seen = report(record(tmp_path / "bag.mcap", messages())), []
    for seconds in (1, 10, 11.5):
        slide(page, seconds)
        seen.append(page.evaluate(COUNT_PIXELS, ["map", 7, 200, 11]) > 500)
    assert seen == [fits, True, False]


@pytest.mark.parametrize("locked", [True, False])
def test_markers_in_a_moving_frame_are_placed_by_tf(report, tmp_path, locked):
    """The car drives at 4 m/s towards a light at x = 20. Its marker is sent once, at x = 0."""

    def message(kind, **fields):
        return kind, bytes(known_types().serialize_cdr(replace(blank(kind), **fields), kind))

    def messages():
        marker = blank("visualization_msgs/msg/Marker")
        marker.header.frame_id, marker.type, marker.frame_locked = "base_link", 1, locked
        marker.scale.x = marker.scale.y = 4
        marker.color.g = marker.color.a = marker.pose.orientation.w = 1
        yield at(0), "/car", message(MARKER_ARRAY, markers=[marker])
        for k in range(40):
            moved = blank("geometry_msgs/msg/TransformStamped")
            moved.header.stamp.sec, moved.header.stamp.nanosec = divmod(at(k / 10), SECOND)
            moved.header.frame_id, moved.child_frame_id = "map", "base_link"
            moved.transform.translation.x, moved.transform.rotation.w = 0.4 * k, 1
            yield at(k / 10), "/tf", message(TF_MESSAGE, transforms=[moved])
            anchors = [anchor("light", 20 - 0.4 * k), anchor("oncoming", -0.4 * k)]
            yield at(k / 10), TOPIC, belief("a", at(k / 10), "base_link", action="stop", anchors=anchors)

    page, seen = report(record(tmp_path / "bag.mcap", messages())), []
    for seconds in (0, 3):
        slide(page, seconds)
        seen.append(page.evaluate(MIDDLE_OF_GREEN))
    assert seen[0] < 0.4
    assert seen[1] > 0.5 if locked else seen[1] == pytest.approx(seen[0], abs=0.01)


def test_cannot_tell_is_not_shown_as_nothing(report, junction, rough):
    page = report(junction, served=rough)
    slide(page, 12)
    assert "Cannot tell whether anything is worth knowing" in page.inner_text("#moment")
    assert "Nothing is worth knowing" not in page.inner_text("#moment")
    assert "Cannot tell" in page.text_content("#hesitations")

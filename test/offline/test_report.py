"""`sip-ros report`, opened in Chromium."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from belief_messages import anchor, at, belief
from odd_clocks import CLOCKS, drive
from recordings import blank, record, sip_ros_command
from served_models import at_the_light, tables

import sip_ros
from sip_ros.offline.bag.definitions import known_types
from sip_ros.offline.report import samples, scene
from sip_ros.offline.republish import MARKER_ARRAY

TOPIC = "/pomdp/a/belief"
COUNT_PIXELS = """([id, r, g, b]) => {
  const canvas = document.getElementById(id);
  const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  let count = 0;
  for (let i = 0; i < data.length; i += 4) count += Math.hypot(data[i] - r, data[i + 1] - g, data[i + 2] - b) < 30;
  return count;
}"""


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
        sip_ros_command("report", bag, "--tables", served, "-o", tmp_path / "report.html", *more)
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


def test_it_opens_at_the_largest_hesitation(report, junction, zone):
    page, found = report(junction), tables("light").explain(at_the_light(0.5, 0.05))
    first, second = page.locator("#hesitations li").all()
    assert (
        "Waiting for 5.0 s because it was unsure whether the traffic light was green." in first.inner_text()
    )
    assert "If it knew the traffic light was green" in first.inner_text()
    assert page.inner_text("#clock") == "00:13:30.0"
    figures = [float(text) for text in page.locator(".chosen .figure").all_inner_texts()]
    assert figures == pytest.approx(found.shares, abs=0.02 * found.shares.max())
    second.locator("button").click()
    assert page.inner_text("#clock") == "00:13:24.0"


@pytest.mark.parametrize("name", ["steady", "set after boot", "back 10 s", "end of summer time"])
def test_the_pages_clock_leads_back_to_what_the_page_shows(report, folder, tmp_path, berlin, name):
    bag = record(tmp_path / "bag.mcap", drive(CLOCKS[name][0]))
    (tmp_path / "fast.yaml").write_text("/**: {ros__parameters: {rate: 30.0}}")
    page, seen = report(bag, "--config", tmp_path / "fast.yaml"), []
    for seconds in (4.96, 4.99, 5.02, 14.98, 15.03):
        slide(page, seconds)
        said = sip_ros_command("replay", bag, "--tables", folder, "--at", page.inner_text("#clock")).stdout
        assert page.inner_text("#live") == "1 live"
        seen.append("Nothing is worth" in said)
        assert ("Nothing is worth" in page.inner_text("#moment")) == seen[-1]
    assert set(seen) == {True, False}


def test_an_unknown_action_is_shown_as_such(report, tmp_path):
    page = report(record(tmp_path / "bag.mcap", [(at(0), TOPIC, belief(action="PROCEED"))]))
    assert page.inner_text("#moment .action") == "unknown action"
    assert "'PROCEED'" in page.inner_text("#problems")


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
    yellow = (opacity * np.array([255, 217, 26]) + (1 - opacity) * np.array([20, 25, 30])).tolist()
    slide(page, 2)
    assert page.evaluate(COUNT_PIXELS, ["map", *yellow]) == 0
    assert page.inner_text("#moment").count("Nothing is worth knowing.") == 2
    slide(page, 11)
    assert page.evaluate(COUNT_PIXELS, ["map", *yellow]) > 20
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
    assert "No belief could be explained" in page.inner_text("#hesitations")
    assert "invalid belief" in page.inner_text("#moment")


def test_a_long_drive_is_thinned_and_keeps_its_hesitations(report, junction, monkeypatch):
    monkeypatch.setattr(samples, "_MOST_ROWS", 200)
    page = report(junction)
    assert "one sample in 0.4 s" in page.inner_text("footer")
    assert "Waiting for 5.0 s" in page.inner_text("#hesitations")
    slide(page, 11.1)
    assert page.inner_text("#live") == "2 live"


def test_differences_from_other_tables_are_listed(report, junction, folder, tmp_path):
    model = tables("light").model
    rewards = tuple(replace(term, values=np.maximum(term.values, -1.0)) for term in model.rewards)
    sip_ros.build(replace(model, rewards=rewards)).save(tmp_path / "bold.tables")
    arguments = ("--compare", tmp_path / "bold.tables")
    listed = sip_ros_command("replay", junction, "--tables", folder, "--json", *arguments).stdout.splitlines()
    assert json.loads(listed[0])["text"] in report(junction, *arguments).inner_text("#differences")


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
        monkeypatch.setattr(scene, "_BUDGET", 50 * len(car(0)[1]))
    page, seen = report(record(tmp_path / "bag.mcap", messages())), []
    for seconds in (1, 10, 11.5):
        slide(page, seconds)
        seen.append(page.evaluate(COUNT_PIXELS, ["map", 7, 200, 11]) > 500)
    assert seen == [fits, True, False]


def test_cannot_tell_is_not_shown_as_nothing(report, junction, rough):
    page = report(junction, served=rough)
    slide(page, 12)
    assert "Cannot tell whether anything is worth knowing" in page.inner_text("#moment")
    assert "Nothing is worth knowing" not in page.inner_text("#moment")
    assert "Cannot tell" in page.inner_text("#hesitations")

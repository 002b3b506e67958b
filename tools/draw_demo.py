"""Draws the README's picture from the markers and explanations in the demo's bag: `make picture`."""

import textwrap
from pathlib import Path

import click
import numpy as np
from matplotlib import patheffects
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from perspective import NEAREST, Camera, draw, heading, vector

from sip_ros.offline.bag.definitions import known_types
from sip_ros.offline.bag.reader import Bag
from sip_ros.service.display.fields import ADD

WIDTH, HEIGHT, SCENE = 16.0, 7.6, 11.3  # inches
LETTERS = 0.6  # the demo sizes them for a view of the whole block, and this one is closer
NIGHT, WHITE, GREY, TRACK = "#12161c", "#f2f4f8", "#9aa5b5", "#2a323e"
ORANGE, YELLOW = (1.0, 0.45, 0.0), (1.0, 0.85, 0.1)


def ticks(path):
    """The latest message of every topic, as of each array of "?" markers."""
    latest = {}
    with Bag(path) as bag:
        for batch in bag.read():
            for _, topic, data in batch:
                latest[topic.name] = known_types().deserialize_cdr(data, topic.type)
                if topic.name == "/explainer/markers" and {"/scenario/traffic", "/scenario/road"} < set(
                    latest
                ):
                    yield dict(latest)


def binding(tick):
    explanations = tick["/explainer/explanations"].explanations
    return next((explanation for explanation in explanations if explanation.binding), None)


def appeal(tick):
    """Favours a wait at a light, in doubt about it, with something coming the other way."""
    found = binding(tick)
    if found is None or found.model != "light" or found.planner_action != "stop":
        return -1
    lane = vector(tick[f"/pomdp/{found.instance}/belief"].anchors[1].position)
    gap = min(
        np.linalg.norm(vector(marker.pose.position) - lane) for marker in added(tick, "/scenario/traffic")
    )
    return found.opacity[0] + (found.opacity[1] > 0.15) + (gap < 3) + ("green" in found.if_it_knew)


def added(tick, topic):
    return [marker for marker in tick[topic].markers if marker.action == ADD]


def behind(vehicle):
    def at(spot, z):
        spot *= heading(vehicle)
        return vector(vehicle.pose.position) + np.array([spot.real, spot.imag, z])

    return Camera(eye=at(-37 - 17j, 37), target=at(12.5 + 14j, 0), zoom=13.0)


def scene(axes, tick):
    traffic = added(tick, "/scenario/traffic")
    camera = behind(traffic[0])
    draw(axes, camera, added(tick, "/scenario/road") + traffic)
    for marker in added(tick, "/explainer/markers"):
        place, color = vector(marker.pose.position), marker.color
        if (depth := camera.depth(place)) > NEAREST:
            axes.text(
                *camera.project(place),
                marker.text,
                size=72 * LETTERS * camera.zoom * marker.scale.z / depth,
                color=(color.r, color.g, color.b, color.a),
                weight="bold",
                ha="center",
                va="center",
                clip_on=True,
                path_effects=[patheffects.withStroke(linewidth=4, foreground=(0, 0, 0, 0.35 * color.a))],
            )
    found = binding(tick)
    notes = [("the vehicle", vector(traffic[0].pose.position), (0, -48))]
    for anchor in tick[f"/pomdp/{found.instance}/belief"].anchors:
        notes.append((anchor.feature, vector(anchor.position) + np.array([0, 0, 5]), (62, 6)))
    for text, place, offset in notes:
        box = {"boxstyle": "round,pad=0.35", "facecolor": NIGHT, "edgecolor": "none", "alpha": 0.8}
        style = {"color": WHITE, "size": 14, "ha": "center", "va": "center", "bbox": box}
        axes.annotate(text, camera.project(place), offset, textcoords="offset points", **style)
    axes.set(xlim=(-SCENE / 2, SCENE / 2), ylim=(-HEIGHT / 2, HEIGHT / 2))


def panel(axes, tick):
    found, left, width = binding(tick), 0.4, WIDTH - SCENE - 0.8

    def write(y, text, size, color, x=left, **style):
        axes.text(x, y, text, size=size, color=color, va="top", linespacing=1.35, **style)

    write(7.15, "Why is it waiting?", 25, WHITE, weight="bold")
    write(6.45, textwrap.fill(f"“{found.if_it_knew}”", 31), 17, WHITE)
    write(4.75, "What knowing it would be worth", 14, GREY)
    for row, (feature, share) in enumerate(zip(found.features, found.shares, strict=True)):
        y = 4.3 - 0.75 * row
        write(y, feature, 16, WHITE)
        write(y, f"{share:.1f}", 16, WHITE, x=left + width, ha="right", weight="bold")
        axes.add_patch(Rectangle((left, y - 0.47), width, 0.15, color=TRACK))
        axes.add_patch(Rectangle((left, y - 0.47), width * share / found.total, 0.15, color=ORANGE))
    count = len(tick["/explainer/explanations"].explanations)
    legend = (
        (ORANGE, "asked by the POMDP that\nholds the vehicle now"),
        (YELLOW, f"asked by the other {count - 1}"),
        ((*YELLOW, 0.3), "fainter: it matters less"),
    )
    for y, (color, text) in zip((2.3, 1.5, 0.9), legend, strict=True):
        write(y + 0.06, "?", 28, color, weight="bold")
        write(y - 0.03, text, 14, GREY, x=left + 0.45)
    axes.set(xlim=(0, WIDTH - SCENE), ylim=(0, HEIGHT))


@click.command()
@click.argument("bag", type=click.Path(exists=True, path_type=Path))
@click.argument("picture", type=click.Path(dir_okay=False, path_type=Path))
def main(bag, picture):
    tick = max(ticks(bag), key=appeal, default=None)
    if tick is None or appeal(tick) < 0:
        raise click.ClickException(f"{bag}: the vehicle never waits at a light; record a longer drive")
    figure = Figure((WIDTH, HEIGHT), dpi=110, facecolor=NIGHT)
    split = SCENE / WIDTH
    for part, box in ((scene, (0, 0, split, 1)), (panel, (split, 0, 1 - split, 1))):
        axes = figure.add_axes(box)
        axes.set_axis_off()
        part(axes, tick)
    figure.savefig(picture, metadata={"Software": None})


if __name__ == "__main__":
    main()

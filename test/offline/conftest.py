import time
from pathlib import Path

import pytest
from belief_messages import anchor, at, belief
from recordings import record
from served_models import at_the_light, tables_folder

import sip_ros


@pytest.fixture(scope="session")
def folder():
    return tables_folder()


@pytest.fixture(scope="session")
def rough(tmp_path_factory):
    """Tables of `light` whose error is larger than any share."""
    folder = tmp_path_factory.mktemp("rough")
    sip_ros.build(sip_ros.load_model("light"), precision=50).save(folder / "light.tables")
    return folder


def _in_zone(rules):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", rules)
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def zone():
    """UTC+2, in which the test bags begin at 00:13:20."""
    yield from _in_zone("EET-2")


@pytest.fixture
def berlin():
    yield from _in_zone("CET-1CEST,M3.5.0,M10.5.0/3")


@pytest.fixture(scope="session")
def junction(tmp_path_factory):
    """20 s at a red light that may have turned green from 4 s to 6 s, and from 10 s to 15 s.

    The instance `other` always knows that it is red, and falls silent at 8 s.
    """

    def messages():
        for k in range(200):
            time, green = at(k / 10), 0.5 if 40 <= k < 60 or 100 <= k < 150 else 0
            anchors = [anchor("light", 105.0, "signal-7"), anchor("oncoming", 130.0 - k / 10)]
            fields = {"step": k + 1, "action": "stop", "anchors": anchors}
            yield (
                time,
                "/pomdp/a/belief",
                belief("main", time, probabilities=at_the_light(green, 0.05), **fields),
            )
            if k < 80:
                yield time, "/pomdp/b/belief", belief("other", time, probabilities=at_the_light(0, 0.05))

    return record(tmp_path_factory.mktemp("junction") / "junction.mcap", messages())


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).with_name("samples")

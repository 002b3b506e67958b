from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest

import sip_ros
from sip_ros.drive.drive import Drive, topic
from sip_ros.drive.geometry import RATE, TICKS_PER_STEP
from sip_ros.drive.sites import arbitrate
from sip_ros.drive.tables import built_in_tables
from sip_ros.drive.town import ASPHALT, scenery
from sip_ros.model.flat import flatten
from sip_ros.model.load import BUILT_IN
from sip_ros.service.belief import SECOND, Header
from sip_ros.service.config import Config
from sip_ros.service.service import Service

MINUTE = 60 * RATE


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return built_in_tables(tmp_path_factory.mktemp("tables"))


def ticks(drive, count):
    for _ in range(count):
        yield list(drive.beliefs(Header()))
        drive.advance()


def test_twenty_pomdps_are_explained_on_every_tick(tables):
    service = Service(tables, Config())
    for number, beliefs in enumerate(ticks(Drive(tables), 2 * MINUTE), 1):
        now = number * SECOND // RATE
        for belief in beliefs:
            service.receive(topic(belief.instance), belief, now)
        entries = service.tick(now).entries
        assert [entry.status for entry in entries] == [0] * 20
    assert {belief.model for belief in beliefs} == set(BUILT_IN)
    for belief in beliefs:
        assert [anchor.feature for anchor in belief.anchors] == list(tables[belief.model].features)


def test_one_pomdp_binds_and_the_vehicle_takes_its_best_action(tables):
    drive, bound = Drive(tables), Counter()
    for beliefs in ticks(drive, 3 * MINUTE):
        binding = [belief for belief in beliefs if belief.binding]
        assert len(binding) == any(belief.action for belief in beliefs)
        for belief in binding:
            model = tables[belief.model]
            site = next(site for site in drive.sites if belief.instance.startswith(site.name))
            assert {model.actions[pomdp.taken] for pomdp in site.pomdps} == {belief.action}
            assert belief.action == model.explain(belief.probabilities).action
            bound[belief.model] += 1
    assert set(bound) == set(BUILT_IN)
    assert drive.passed > len(drive.sites)


def test_beliefs_follow_from_the_published_observations(tables):
    drive, before, checked = Drive(tables), {}, 0
    pomdps = [pomdp for site in drive.sites for pomdp in site.pomdps]
    for beliefs in ticks(drive, MINUTE):
        for belief, pomdp in zip(beliefs, pomdps, strict=True):
            last, action = before.get(belief.instance, (belief, 0))
            if belief.step == last.step + 1:
                model = tables[belief.model].model
                flat, (*entries, ego) = flatten(model), belief.observation.astype(int)
                rows = slice(action * model.states, (action + 1) * model.states)
                entry = np.ravel_multi_index(entries, [len(sensor.values) for sensor in model.sensors])
                expected = last.probabilities @ flat.transition[rows].toarray()
                expected *= flat.sensing[rows].toarray()[:, entry] * (flat.observed == ego)
                np.testing.assert_allclose(belief.probabilities, expected / expected.sum(), atol=1e-12)
                checked += 1
            before[belief.instance] = belief, pomdp.taken
    assert checked > 0.8 * 20 * MINUTE / TICKS_PER_STEP


def test_beliefs_are_calibrated_against_the_simulated_world(tables):
    """If the world follows the models, a belief's expected mass on the true state is its sum of squares."""
    drive, gaps = Drive(tables), defaultdict(list)
    for _ in range(1500):
        for _ in range(TICKS_PER_STEP):
            drive.advance()
        for site in drive.sites:
            for pomdp in site.pomdps:
                gaps[site.model].append(pomdp.belief[pomdp.state] - pomdp.belief @ pomdp.belief)
    # Not exactly: traffic outlives a POMDP, whose start belief is then only roughly right. That adds about 0.01.
    for name in BUILT_IN:
        assert abs(np.mean(gaps[name])) < 0.05, name


def test_pomdps_that_name_one_object_see_one_truth(tables):
    drive = Drive(tables)
    site = next(site for site in drive.sites if site.model == "left")
    cars, bikes = site.pomdps
    seen = set()
    for _ in ticks(drive, 3 * MINUTE):
        assert (cars.now["exit"], cars.now["ego"]) == (bikes.now["exit"], bikes.now["ego"])
        seen.add(cars.now["exit"])
    assert seen == {"clear", "blocked"}


def test_the_vehicle_moves_smoothly_and_stays_on_the_road(tables):
    drive = Drive(tables)
    spots = np.array([drive.vehicle.frame.origin for _ in ticks(drive, 10 * MINUTE)])
    assert max(abs(after - before) for before, after in pairwise(spots)) * RATE < 50 / 3.6
    on_road = np.zeros(len(spots), bool)
    for shape in scenery():
        if shape.color == ASPHALT:
            local = shape.frame.local(spots)
            on_road |= (abs(local.real) <= shape.size[0] / 2) & (abs(local.imag) <= shape.size[1] / 2)
    assert on_road.all()
    assert drive.passed > 4 * len(drive.sites)
    assert len(drive.traffic()) < 200


def test_the_seed_fixes_the_drive(tables):
    def ending(seed):
        *_, last = ticks(Drive(tables, seed), MINUTE // 2)
        return [(belief.probabilities.tolist(), belief.anchors) for belief in last]

    assert ending(5) == ending(5) != ending(6)


@pytest.mark.parametrize(
    ("q", "binding"),
    [
        ([[8, 8, 9], [5, 4, -100]], 1),  # a collision outweighs a delay
        ([[-90, 2, 3], [5, 1, 4]], 0),  # even if waiting is the danger
        ([[8, 8, 9], [5, 5, 6]], 1),  # they agree, and the second is worse off
    ],
)
def test_arbitration(q, binding):
    assert arbitrate(np.array(q, float)) == binding


def test_tables_of_other_models_are_refused(tables):
    with pytest.raises(sip_ros.InputError, match="sip-ros build light"):
        Drive(tables | {"light": tables["left"]})


def test_only_missing_damaged_and_outdated_tables_are_built(tables, tmp_path):
    tables["left"].save(tmp_path / "left.tables")
    tables["left"].save(tmp_path / "cross.tables")
    (tmp_path / "light.tables").write_bytes((tmp_path / "left.tables").read_bytes()[:2000])
    told = []
    assert [found.name for found in built_in_tables(tmp_path, told.append).values()] == list(BUILT_IN)
    assert [text.rpartition("/")[2] for text in told] == ["cross.tables", "light.tables", "pedestrian.tables"]

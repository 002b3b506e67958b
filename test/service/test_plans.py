import json
from types import SimpleNamespace as Message

import numpy as np
import pytest
from belief_messages import TOPIC, at, belief, service
from plan_messages import BASE, modes, planned_drive, scenarios
from recordings import record, sip_ros_command

from sip_ros.errors import InputError
from sip_ros.offline.bag.definitions import known_topic
from sip_ros.offline.feed import fields_decoder
from sip_ros.service.belief import Point
from sip_ros.service.codec.decoding import Decoder
from sip_ros.service.config import parse_config
from sip_ros.service.display.fields import explanation_fields
from sip_ros.service.display.markers import Painter
from sip_ros.service.display.sentences import put_into_words
from sip_ros.service.service import Service
from sip_ros.service.status import Status


def ticked(served, message, seconds=0.0):
    if isinstance(message[0], str):
        kind, data = message
        message = Decoder(kind, None, fields_decoder(known_topic(TOPIC, kind))).decode(data, {})
    served.receive(TOPIC, message, at(seconds))
    tick = served.tick(at(seconds))
    return tick, {entry.instance: explanation_fields(entry, put_into_words(entry)) for entry in tick.entries}


@pytest.mark.parametrize("message", [modes({"the child": 1 / 3}), scenarios()], ids=["modes", "scenarios"])
def test_each_road_user_is_an_instance_with_its_share_and_its_words(message):
    tick, fields = ticked(Service({}), message)
    child, van = fields["turn/the child"], fields["turn/the van"]
    assert (child["shares"], child["opacity"], van["shares"]) == ([pytest.approx(20 / 3)], [1], [0])
    assert child["if_it_knew"] == "Waiting. If it knew the child was staying (67% likely), it would go."
    assert child["because"] == "It is waiting because it is unsure whether the child is staying."
    assert van["if_it_knew"] == "Waiting. It is not worth knowing more about the van."
    assert (tick.vehicle.cause, tick.vehicle.holders) == ("doubt", ("turn/the child",))


def test_the_mark_is_on_the_road_user_and_goes_with_it():
    served, painter = Service({}), Painter()
    drawn = painter.draw(ticked(served, modes({"the child": 0.3}))[0], served.config).marks
    (mark,) = (mark for mark in drawn if mark.text == "?")
    assert (mark.x, mark.y) == (10, 3)
    assert mark in painter.draw(ticked(served, modes({}), 0.1)[0], served.config).deleted


def test_the_users_of_a_planner_hold_the_vehicle_together():
    vehicle = ticked(Service({}), modes({"the child": 0.3, "the jogger": 0.2}))[0].vehicle
    assert vehicle.release == pytest.approx(0.7 * 0.8)
    assert vehicle.shares == {
        name: {"future": pytest.approx(0.28)} for name in ("turn/the child", "turn/the jogger")
    }
    assert (
        vehicle.text == "Waiting: unsure whether the child is staying and the jogger is staying. "
        "If it knew both (56% likely), it would go. Knowing about one would not help."
    )
    for chance in (0.98, 1.0):
        believed = ticked(Service({}), modes({"the child": chance, "the jogger": 0.0}))[0].vehicle
        assert (believed.cause, believed.holders) == ("belief", ("turn/the child",))
        assert f"the child is crossing ({chance:.0%})" in believed.text
    assert ticked(Service({}), modes({"the child": 0.01}, action="wait"))[0].vehicle.cause == "planner"
    assert ticked(Service({}), modes({"the child": 0.3}, caution=np.zeros(0)))[0].vehicle.cause == "doubt"


def test_what_is_less_likely_than_not_is_not_said_to_be_so():
    chances, values = np.array([0.45, 0.3, 0.2, 0.05]), np.array([-100.0, 0, -100, 0, -100, 0, 0, 0])
    car = Message(name="the car", modes=["left", "ahead", "right", "gone"], chances=chances, values=values)
    vehicle = ticked(Service({}), modes({"the car": 1}, users=[car]))[0].vehicle
    assert vehicle.text == "Waiting: it believes that the car may be left (45%)."


def test_plans_may_change_between_cycles_and_tables_be_served_beside_them():
    served = service()
    served.receive("/pomdp/b/belief", belief(), at(0))
    ticked(served, modes({"the child": 0.3}))
    served.serve({"light": served.routes.engines["light"].explainer}, served.config)
    fields = ticked(served, modes({"the child": 0.3}, plans=["go", "stop"], action="1"), 0.1)[1]
    assert (fields["turn/the child"]["action"], fields["turn/the child"]["planner_action"]) == (
        "stop",
        "stop",
    )
    assert fields["a"]["status"] == Status.OK
    assert (
        "rename the planner"
        in ticked(served, modes({}, planner="light"), 0.2)[1]["light/the van"]["status_text"]
    )


def test_costs_a_scale_no_users_and_too_few_scenarios():
    child = Message(name="child", modes=[], chances=np.array([0.3, 0.7]), values=np.array([100.0, 0, 0, 0]))
    (found,) = ticked(Service({}), modes({}, base=-BASE, users=[child], costs=True, scale=14.0))[1].values()
    assert (found["action"], found["opacity"]) == ("wait", [pytest.approx(0.5)])
    tick, fields = ticked(Service({}), modes({}, users=[]))
    assert (fields["turn"]["status"], tick.vehicle.action) == (Status.OK, "go")
    assert {one["status"] for one in ticked(Service({}), scenarios(5))[1].values()} == {Status.CANNOT_TELL}


@pytest.mark.parametrize(
    ("message", "says"),
    [
        (modes({"the child": np.nan}), "chances of 'the child': found nan"),
        (modes({"the van": 0.5}), "'the van' is used twice"),
        (modes({}, base=np.zeros(3)), "expected (2, 3)"),
        (modes({}, caution=np.zeros(3)), "3 cautions for 2 plans"),
        (modes({}, scale=-1.0), "a positive number"),
        (scenarios(values=np.zeros(119)), "119 numbers"),
        (scenarios(60_000), "the limit is 200,000"),
        (scenarios(features=[Message(name="a", labels=["x"], values=np.ones(60))]), "none is number 1"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_bad_cycle_is_refused_in_the_planners_name_and_the_next_is_served(message, says):
    served = Service({})
    ticked(served, modes({"the child": 0.3}))
    tick, fields = ticked(served, message, 0.1)
    assert (list(fields), fields["turn"]["status"]) == (["turn"], Status.INVALID_BELIEF)
    assert says in fields["turn"]["status_text"]
    assert tick.vehicle.cause == "no_input"
    assert "turn" not in ticked(served, modes({"the child": 0.3}), 0.2)[1]


AGENTS = [
    Message(id=7, p=[0.3, 0.7], costs=[[100, 0], [0, 0]], at=Point(1.0, 2.0, 0.0), modes=[0, 1, 1] * 20)
]
CANDIDATES = [
    Message(name="go", base=-10, by_agent=[[100, 0]], costs=[90, -10, -10] * 20),
    Message(name="wait", base=0, by_agent=[[0, 0]], costs=[0] * 60),
]
FUTURES = [Message(modes=[k % 3 > 0], values=[10 - 100 * (k % 3 == 0), 0]) for k in range(60)]
BY_PLAN = {"names": "candidates[*].name", "base": "candidates[*].base", "chances": "agents[*].p"}


def through_inputs(paths):
    paths = {
        "users": "agents[*].id",
        "positions": "agents[*].at",
        "names": ["go", "wait"],
        "caution": [0, 2],
    } | paths
    keys = {"topic": "/scores", "action": "chosen"} | {f"plans.{key}": path for key, path in paths.items()}
    (via,) = parse_config({f"inputs.mine.{key}": value for key, value in keys.items()}).inputs
    message = Message(agents=AGENTS, candidates=CANDIDATES, futures=FUTURES, chosen=1)
    return Decoder("", via, lambda _: message).decode(b"", {})


@pytest.mark.parametrize(
    ("paths", "share"),
    [
        (BY_PLAN | {"costs": "agents[*].costs", "modes": ["crossing", "staying"]}, 7),
        (BY_PLAN | {"costs": "candidates[*].by_agent"}, 7),
        (
            {"names": "candidates[*].name", "costs": "candidates[*].costs", "features": "agents[*].modes"},
            20 / 3,
        ),
        ({"values": "futures[*].values", "features": "futures[*].modes"}, 20 / 3),
    ],
)
def test_a_planners_own_type_is_read_whichever_way_its_lists_run(paths, share):
    tick, fields = ticked(Service({}), through_inputs(paths))
    assert fields["mine/7"]["shares"] == [pytest.approx(share)]
    assert fields["mine/7"]["if_it_knew"].startswith("Waiting. If it knew road user 7 was")
    assert (tick.entries[0].placed()["future"].position, tick.vehicle.cause) == ((1, 2, 0), "doubt")


def test_a_wrong_entry_or_field_is_named():
    with pytest.raises(InputError, match="did you mean 'values'"):
        through_inputs({"value": "futures[*].values"})
    with pytest.raises(InputError, match="either chances or features"):
        through_inputs({"values": "futures[*].values"})
    assert "no field 'q'" in through_inputs({"values": "futures[*].q", "features": "futures[*].modes"}).reason
    assert "right depth" in through_inputs({"values": "chosen", "features": "futures[*].modes"}).reason


def test_a_bag_with_no_tables_is_replayed_reported_and_mined(tmp_path):
    (fleet := tmp_path / "fleet").mkdir()
    bag = record(fleet / "drive.mcap", planned_drive())
    lines = [json.loads(line) for line in sip_ros_command("replay", bag, "--json").stdout.splitlines()]
    (hold,) = (line for line in lines if line["kind"] == "hold")
    assert (hold["start_offset"], hold["seconds"]) == pytest.approx((1, 3), abs=0.11)
    assert hold["holders"] == ["turn/the child", "turn/the jogger"]
    assert "once it believed that the child is staying" in hold["ending"]
    sip_ros_command("report", bag, "-o", tmp_path / "report.html")
    assert "the child is staying" in (tmp_path / "report.html").read_text()
    assert "the child is staying" in sip_ros_command("mine", fleet, "--jobs", "1", "--json").stdout

"""Messages of a planner that scores plans, and a short drive made of them."""

from types import SimpleNamespace

import numpy as np
from belief_messages import at, header

from sip_ros.offline.bag.definitions import known_types
from sip_ros.service.belief import Anchor, Point
from sip_ros.service.codec.plans import MODES, SCENARIOS

PLANS, BASE = ["go", "wait"], np.array([10.0, 0])


def serialised(kind, **fields):
    usual = {
        "header": header(0),
        "planner": "turn",
        "plans": PLANS,
        "costs": False,
        "caution": np.array([0.0, 2]),
    }
    usual |= {"scale": 0.0, "step": 0, "action": "", "binding": False, "anchors": []}
    return kind, bytes(known_types().serialize_cdr(SimpleNamespace(**usual | fields), kind))


def modes(crossing, **fields):
    """`crossing` has each pedestrian's chance of making `go` cost 100. A parked car matters to no plan."""
    users = [
        SimpleNamespace(
            name=name,
            modes=["crossing", "staying"],
            chances=np.array([p, 1 - p]),
            values=np.array([-100.0, 0, 0, 0]),
        )
        for name, p in crossing.items()
    ]
    users.append(
        SimpleNamespace(
            name="the van", modes=[], chances=np.array([0.5, 0.5]), values=np.array([1.0, 1, 0, 0])
        )
    )
    anchors = [Anchor(user.name, user.name, Point(10.0 + 5 * k, 3.0, 0.0)) for k, user in enumerate(users)]
    action = PLANS[sum(crossing.values()) > 0.1]
    return serialised(MODES, **{"base": BASE, "users": users, "action": action, "anchors": anchors} | fields)


def scenarios(count=60, **fields):
    """The child crosses in a third of them."""
    crosses = np.arange(count) % 3 == 0
    features = [
        SimpleNamespace(name="the child", labels=["staying", "crossing"], values=crosses.astype(float)),
        SimpleNamespace(name="the van", labels=[], values=np.random.default_rng(0).normal(size=count)),
    ]
    values = (BASE - np.outer(crosses, [100, 0])).ravel()
    return serialised(
        SCENARIOS,
        **{"values": values, "weights": np.zeros(0), "features": features, "action": "wait"} | fields,
    )


def planned_drive():
    """For `recordings.record`, at 10 Hz. From 1 s to 4 s it waits for two pedestrians, who then turn out to stay."""
    for step in range(50):
        crossing = {} if step < 10 else {"the child": 0.3, "the jogger": 0.2}
        crossing = crossing if step < 40 else dict.fromkeys(crossing, 0.0)
        yield (
            at(step / 10),
            "/pomdp/turn/belief",
            modes(crossing, header=header(at(step / 10)), step=step + 1),
        )

"""One drive as recorders with odd clocks log it: 20 s at a light, in doubt from 5 s to 15 s."""

from belief_messages import at, belief
from served_models import at_the_light

from sip_ros.service.belief import SECOND

TOPIC = "/pomdp/a/belief"
START = at(0) + 37_654_321  # no recorder begins on a round time
AUTUMN = 1_792_890_000 * SECOND  # 2026-10-25T01:00Z, when 03:00 CEST becomes 02:00 CET
SPRING = 1_774_746_000 * SECOND  # 2026-03-29T01:00Z, when 02:00 CET becomes 03:00 CEST


def stepping(*steps, start=START):
    """Each step is the true second at which it happens, and its size in seconds."""
    return lambda t: start + t + sum(round(size * SECOND) for when, size in steps if t >= when * SECOND)


# What the clock shows after some true nanoseconds, and what a warning must say of it.
CLOCKS = {
    "steady": (stepping(), None),
    "simulated": (stepping(start=3 * SECOND), None),
    "end of summer time": (stepping(start=AUTUMN - 10 * SECOND), None),
    "start of summer time": (stepping(start=SPRING - 10 * SECOND), None),
    "set after boot": (stepping((8, 1_700_000_000), start=12 * SECOND), "clock was set"),
    "back 10 s": (stepping((10, -10)), "clock stepped back by 10.0 s"),
    "back half a second": (stepping((10, -0.5)), "clock stepped back by 0.5 s"),
    "back an hour": (stepping((10, -3600)), "clock stepped back by 3,600.0 s"),
    "forward an hour": (stepping((10, 3600)), "clock stepped forward by 3,600.0 s"),
    "there and back": (stepping((7, 259_200), (12, -259_200)), "clock stepped forward by 3 days"),
    "simulator reset": (stepping((10, -10), start=SECOND), "clock stepped back by 10.0 s"),
}


def drive(clock, stamps=None):
    """The doubt is greatest at 12 s. `stamps` is the planner's clock, where that is not the recorder's."""
    for k in range(200):
        green = 0.5 if k == 120 else 0.45 if 50 <= k < 150 else 0
        fields = {"probabilities": at_the_light(green, 0.05), "step": k + 1, "action": "stop"}
        yield clock(k * SECOND // 10), TOPIC, belief("a", (stamps or clock)(k * SECOND // 10), **fields)

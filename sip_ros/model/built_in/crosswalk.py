"""A crosswalk at x = 10, on a grid. The pavement is out of sight until the vehicle is close."""

from sip_ros.model.factored import Model
from sip_ros.model.functions import State, model_from_functions

PUSH = {"brake_hard": -2, "brake": -1, "hold": 0, "accelerate": 1}
DOING = dict(zip(PUSH, ["braking hard", "braking", "holding speed", "accelerating"], strict=True))
COMFORT = [(0, ""), (-0.1, "changing speed"), (-2, "harsh braking")]
NOBODY = {"ped_y": 0, "ped_v": {0: 0.2, 1: 0.6, 2: 0.2}, "intent": {"stay": 0.3, "cross": 0.7}}
FIRST = NOBODY | {"ego_x": 0, "ego_v": 2, "exists": "no"}
PACE = [{0: 0.6, 1: 0.4}, {0: 0.05, 1: 0.85, 2: 0.1}, {1: 0.3, 2: 0.7}]


def about(what: str, values: object, says: object = None) -> dict[str, object]:
    return {"values": values, "label": f"the pedestrian's {what}", "says": says, "only_if": {"exists": "yes"}}


def step(s: State, action: str) -> dict[str, object]:
    speed = min(max(s.ego_v + PUSH[action], 0), 4) if s.ego_x < 14 else 0
    ego = {"ego_x": min(s.ego_x + speed, 14), "ego_v": speed}
    if s.exists == "no":
        return ego | NOBODY | {"exists": {"no": 0.97, "yes": 0.03}}
    y = min(s.ped_y + s.ped_v, 14 if s.intent == "cross" else max(s.ped_y, 4))
    return ego | {"ped_v": PACE[s.ped_v]} | ({"ped_y": y} if s.ped_y < 14 else {"exists": "no", "ped_y": 0})


def camera(s: State, action: str) -> object:
    if s.exists == "no" or (s.ped_y <= 6 and s.ego_x <= min(8, 9 - s.ped_y / 2)):
        return "none"
    return [("none", 0.2), (s.ped_y, 0.64), (max(s.ped_y - 1, 0), 0.08), (min(s.ped_y + 1, 14), 0.08)]


def collision(s: State, action: str) -> tuple[int, str]:
    crosses = s.ego_x <= 10 <= s.ego_x + min(max(s.ego_v + PUSH[action], 0), 4)
    return -200 * (crosses and s.exists == "yes" and 5 <= s.ped_y <= 10), "endangering the pedestrian"


def crosswalk() -> Model:
    return model_from_functions(
        name="crosswalk", discount=0.95, step_seconds=0.5, actions=PUSH, doing=DOING, step=step,
        caution={action: 1 - push for action, push in PUSH.items()},
        features={
            "ego_x": {"values": range(15), "observed": True},
            "ego_v": {"values": range(5), "observed": True},
            "exists": {"values": ["no", "yes"], "label": "the pedestrian", "says": {"no": "absent", "yes": "present"}},
            "ped_y": about("position", range(15)),
            "ped_v": about("speed", range(3), {0: "zero", 1: "a walk", 2: "a run"}),
            "intent": about("intent", ["stay", "cross"], {"stay": "to stay", "cross": "to cross"}),
        },
        start=lambda: [(FIRST, 0.7), (FIRST | {"exists": "yes", "ped_y": dict.fromkeys(range(5), 0.2)}, 0.3)],
        sensors={"camera": {"values": ["none", *range(15)], "reads": camera}},
        rewards={
            "time": lambda s, action: (-(s.ego_x < 14), "losing time"),
            "comfort": lambda s, action: COMFORT[abs(PUSH[action])] if s.ego_x < 14 else 0,
            "collision": collision,
        },
    )  # fmt: skip

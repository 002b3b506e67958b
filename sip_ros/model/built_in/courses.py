"""Course advising: which two of seven electives to take in each of the last two terms of a degree.

A reconstruction at the scale of Khan, Poupart and Black's model (117,440,512 states, 21 actions, horizon 3,
no discount), from their description of it. Theirs was fitted to student records; these probabilities are made
up. It is written in Python because a count over seven variables would take 128 rules in YAML.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from sip_ros.arrays import Flags, Floats, Ints
from sip_ros.model.factored import Factor, Feature, Model, RewardTerm, Role, Slot, Variable
from sip_ros.model.validate import validated

CORE = ("cs246", "cs251", "cs341", "cs350")
# An elective's area, the core course that it builds on, and the chance that an average student fails it.
ELECTIVES = {
    "cs343": ("systems", "cs350", 0.14),
    "cs445": ("systems", "cs246", 0.08),
    "cs450": ("systems", "cs251", 0.20),
    "cs348": ("applications", "cs246", 0.10),
    "cs486": ("applications", "cs341", 0.18),
    "cs360": ("mathematics", "cs341", 0.26),
    "cs370": ("mathematics", "cs251", 0.16),
}
AREAS = ("systems", "applications", "mathematics")
CHOICES = tuple(itertools.combinations(ELECTIVES, 2))
NOT_TAKEN, FAILED, AVERAGE, GOOD = range(4)
FINAL = 2
VALUES = {
    "term": ("4a", "4b", "final", "left"),
    "gpa": ("average", "good"),
    **dict.fromkeys(CORE, ("average", "good")),
    **dict.fromkeys(ELECTIVES, ("not_taken", "failed", "average", "good")),
    **dict.fromkeys(AREAS, ("open", "covered")),
    "completed": tuple(str(count) for count in range(7)),
}
START = {
    **{"term": "4a", "gpa": "good", "cs246": "good", "cs251": "good", "cs350": "good"},
    **{"cs343": "good", "cs450": "average", "systems": "covered", "completed": "2"},
}
ACTION = Slot(Role.ACTION)


def courses() -> Model:
    names = list(VALUES)
    now, after = ({name: Slot(role, at) for at, name in enumerate(names)} for role in (Role.NOW, Role.NEXT))

    def grid(slots: Sequence[Slot]) -> Ints:
        shape = [len(CHOICES if slot == ACTION else VALUES[names[slot.position]]) for slot in slots]
        return np.indices(shape).reshape(len(shape), -1)

    def random(name: str, parents: Sequence[Slot], chances: Callable[..., Floats]) -> Factor:
        return Factor((after[name],), tuple(parents), csr_array(chances(*grid(parents))))

    def certain(name: str, parents: Sequence[Slot], value: Callable[..., Ints | Flags]) -> Factor:
        return random(name, parents, lambda *given: np.eye(len(VALUES[name]))[value(*given).astype(int)])

    def elective(name: str) -> Factor:
        _, core, risk = ELECTIVES[name]
        chosen = np.array([name in choice for choice in CHOICES])

        def chances(action: Ints, term: Ints, gpa: Ints, grounding: Ints, result: Ints) -> Floats:
            fail = risk * 0.6**gpa * 0.5**grounding
            good = (1 - fail) * (0.25 + 0.25 * gpa + 0.25 * grounding)
            sits = chosen[action] & (term < FINAL) & (result < AVERAGE)
            return np.where(sits[:, None], np.c_[0 * fail, fail, 1 - fail - good, good], np.eye(4)[result])

        return random(name, [ACTION, now["term"], now["gpa"], now[core], now[name]], chances)

    def passed(*results: Ints) -> Ints:
        return np.asarray((np.array(results) >= AVERAGE).sum(axis=0))

    def gpa(*results: Ints) -> Flags:
        return np.asarray(np.equal(results, GOOD).sum(axis=0) > np.equal(results, FAILED).sum(axis=0))

    def requirement(name: str, wanted: dict[str, str], says: str) -> RewardTerm:
        parents = [now[feature] for feature in wanted]
        target = [VALUES[feature].index(value) for feature, value in wanted.items()]
        met = np.equal(grid(parents).T, target).all(axis=1)
        return RewardTerm(name, tuple(parents), np.where(met, 100.0, 0.0), {100.0: says})

    results = [after[name] for name in ELECTIVES]
    transitions = [
        certain("term", [now["term"]], lambda term: np.minimum(term + 1, FINAL + 1)),
        *(certain(name, [now[name]], lambda grade: grade) for name in CORE),
        *map(elective, ELECTIVES),
        *(
            certain(area, [after[n] for n in ELECTIVES if ELECTIVES[n][0] == area], lambda *r: passed(*r) > 0)
            for area in AREAS
        ),
        certain("completed", results, lambda *r: np.minimum(passed(*r), 6)),
        certain("gpa", results, gpa),
    ]
    start = [
        Factor((now[name],), (), csr_array(np.eye(1, len(values), values.index(START.get(name, values[0])))))
        for name, values in VALUES.items()
    ]
    rewards = (
        requirement("courses", {"term": "final", "completed": "6"}, "finishing with six electives"),
        requirement(
            "areas", {"term": "final"} | dict.fromkeys(AREAS, "covered"), "finishing with all three areas"
        ),
    )
    model = Model(
        name="courses",
        discount=1.0,
        actions=tuple(f"take_{first}_and_{second}" for first, second in CHOICES),
        variables=tuple(Variable(name, values) for name, values in VALUES.items()),
        features=tuple(Feature(name, VALUES[name], (at,), observed=True) for at, name in enumerate(names)),
        sensors=(),
        start=tuple(start),
        transitions=tuple(transitions),
        readings=(),
        rewards=rewards,
        horizon=3,
    )
    return validated(model)

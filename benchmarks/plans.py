"""`explain_modes` and `explain_scenarios`: how right they are, and how fast.

python benchmarks/plans.py accuracy [PROBLEMS]
python benchmarks/plans.py speed
python benchmarks/plans.py voiage     needs `pip install voiage`, and so Python 3.12
"""

import sys
import time
from pathlib import Path

from timing import print_header, print_row  # first, as it limits BLAS's threads

# isort: split
import numpy as np

import sip_ros

sys.path.insert(0, str(Path(__file__).parents[1] / "test" / "support"))
from plan_problems import Traffic, linear_gaussian


def milliseconds(job, repeats=30):
    """The median CPU time."""
    job()
    times = []
    for _ in range(repeats):
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
    return 1e3 * float(np.median(times))


def accuracy(problems="400"):
    """20 users with 3 modes, of which 3 matter, and 12 plans. A mode's effect on a plan has unit spread."""
    print_header(
        *("cost", "features", "scenarios", "noise", 'false "?"', "error covers", 'some "?"'),
        *("right top user", "the same, given the true effects", "right top user, if 20% ahead"),
    )
    sums, minima = [(64, 0.25), (64, 0.5), (64, 1.0), (256, 0.5)], [(256, 0.25), (256, 0.5), (256, 1.0)]
    for worst, numeric, count, noise in [
        *((False, False, *size) for size in sums),
        *((True, False, *size) for size in minima),
        *((worst, True, 256, 0.5) for worst in (False, True)),
    ]:
        rows = []
        for seed in range(1000, 1000 + int(problems)):
            traffic = Traffic(seed, worst=worst)
            truth, (values, modes) = traffic.shares(), traffic.scenarios(count, noise, numeric)
            found = sip_ros.explain_scenarios(values, modes)
            traffic.chances = np.mean(np.int64([*modes.values()])[:, :, None] == np.arange(3), axis=1)
            second, top = np.sort(truth)[-2:]
            is_right = found.shares.argmax() == truth.argmax()
            false, covers = (
                np.delete(found.opacity, traffic.mattering) > 0,
                np.abs(found.shares - truth).max() <= found.error,
            )
            oracle = traffic.shares().argmax() == truth.argmax()
            rows.append(
                (
                    false.mean(),
                    covers,
                    found.opacity.any(),
                    is_right,
                    oracle,
                    is_right if second < 0.8 * top else np.nan,
                )
            )
        kinds = "minimum" if worst else "sum", "numbers" if numeric else "labels"
        print_row(*kinds, count, noise, *(f"{x:.2%}" for x in np.nanmean(rows, axis=0)))


def speed():
    print_header(
        "users",
        "mattering",
        "modes",
        "plans",
        "scenarios",
        "from modes, ms",
        "from scenarios, ms",
        "with a minimum, ms",
    )
    sizes = [(20, 3, 3, 12, 256), (20, 6, 3, 12, 256), (20, 10, 3, 12, 256), (20, 20, 3, 12, 256)]
    for *size, count in [*sizes, (50, 6, 6, 100, 1000), (100, 30, 6, 200, 2000)]:
        times = []
        for seed in range(3 if count < 1000 else 1):
            traffic = Traffic(seed, *size)
            users, added, least = (
                traffic.users,
                traffic.scenarios(count),
                Traffic(seed, *size, worst=True).scenarios(count),
            )
            jobs = [
                (sip_ros.explain_modes, (traffic.base, users)),
                *((sip_ros.explain_scenarios, s) for s in (added, least)),
            ]
            times.append([milliseconds(lambda f=f, a=a: f(*a), 20 if count < 1000 else 1) for f, a in jobs])
        print_row(*size, count, *np.mean(times, axis=0).tolist())


def voiage():
    """The value of each feature alone. The error is the root mean square."""
    from voiage.methods.basic import evppi

    def theirs(values, features):
        return [evppi(values, {name: column}, [name]) for name, column in features.items()]

    def ours(values, features):
        return sip_ros.explain_scenarios(values, features).subsets[: len(features)]

    def modes(seed, count):
        traffic = Traffic(seed)
        values, features = traffic.scenarios(count)
        truth = sip_ros.explain_modes(traffic.base, traffic.users).subsets[:20]
        return values, {name: one.astype(float) for name, one in features.items()}, truth

    def gaussian(seed, count):
        rng = np.random.default_rng(seed)
        slopes, x = np.pad(rng.uniform(0.5, 2, 3), (0, 17)), rng.normal(size=(count, 20))
        values = np.column_stack((np.zeros(count), 0.3 + x @ slopes + rng.normal(size=count)))
        return (
            values,
            {f"x{k}": x[:, k] for k in range(20)},
            [linear_gaussian(slopes, 0.3)((k,)) for k in range(20)],
        )

    print_header("problem", "scenarios", "voiage, ms", "ours, ms", "ratio", "voiage's error", "ours")
    for make, count in [(modes, 64), (modes, 256), (modes, 4096), (gaussian, 256), (gaussian, 4096)]:
        problems = [make(seed, count) for seed in range(30 if count < 1000 else 8)]
        times = [milliseconds(lambda way=way, one=problems[0]: way(*one[:2]), 7) for way in (theirs, ours)]
        errors = [
            float(np.sqrt(np.mean([np.subtract(way(v, f), t) ** 2 for v, f, t in problems])))
            for way in (theirs, ours)
        ]
        print_row(make.__name__, count, *times, times[0] / times[1], *errors)


if __name__ == "__main__":
    {"accuracy": accuracy, "speed": speed, "voiage": voiage}[sys.argv[1]](*sys.argv[2:])

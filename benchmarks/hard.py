"""Builds of hard models, against exact shares that the product's solver had no part in.

python benchmarks/hard.py [--first 0] [--count 1000] [--time 3]
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

from timing import print_header, print_row

import sip_ros

sys.path.append(str(Path(__file__).parents[1] / "test" / "support"))
from hard_models import hard_model
from verdicts import judge

COLUMNS = ("models", "precise", "shares", "outside", "wrong", "answers", "cannot_tell", "silent")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--time", type=float, default=3.0, help="the limit for each build, in seconds")
    options = parser.parse_args()
    families = defaultdict(Counter)
    for seed in range(options.first, options.first + options.count):
        hard = hard_model(seed)
        counts = judge(hard, sip_ros.build(hard.model, seconds=options.time, reasons=False))
        families[hard.family].update(counts)
        if counts["wrong"] or counts["silent"]:
            print(hard.model.name, dict(counts), file=sys.stderr)
    print_header("family", *COLUMNS)
    for family, counts in {**families, "all": sum(families.values(), Counter())}.items():
        print_row(family, *(counts[column] for column in COLUMNS))


if __name__ == "__main__":
    main()

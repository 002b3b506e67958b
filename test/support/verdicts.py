"""How a default build's answers compare with a hard model's exact shares."""

from collections import Counter

import numpy as np


def judge(hard, tables):
    """Counts of shares and answers. `outside`, `wrong` and `silent` are the failures."""
    counts, is_precise = Counter(), tables.packed.record.stopped_by == "precision"
    for probe, exact in hard.shares.items():
        found, scale = tables.explain(hard.beliefs, probe), tables.packed.ratings[probe].scale
        off, size = np.abs(found.shares - exact) - hard.slack, np.maximum(exact.sum(axis=1), scale)[:, None]
        unsettled = (hard.doubts > 0.001) | (hard.shares["ks:1"] >= 0.05 * scale)
        nothing = ~found.opacity.any(axis=1) & ~found.cannot_tell
        counts.update(
            shares=off.size,
            answers=len(off),
            cannot_tell=int(found.cannot_tell.sum()),
            outside=int((off > found.error[:, None]).sum()),
            wrong=int((off > 0.1 * size).sum()) * is_precise,
            silent=int((nothing & (unsettled & (exact - hard.slack > 0.1 * scale)).any(axis=1)).sum()),
        )
    counts.update(models=1, precise=int(is_precise))
    return counts

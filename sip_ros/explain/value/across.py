"""What the lanes run across: sixteen vectors for one belief, or sixteen beliefs that are read `together`.

Each product α·b_g is the same sum in the same order either way, so a batch gives the numbers that its beliefs would
give alone. An array "per belief" has sixteen numbers in each place if they are together, and otherwise one.
"""

import math

from sip_ros.arrays import Singles
from sip_ros.jit import inlined
from sip_ros.solve.vectors import lanes

Tile = tuple[Singles, Singles, Singles, Singles]  # four sums at once hide the latency of the multiply-add


@inlined
def beliefs_in(together: bool) -> int:
    return lanes.WIDTH if together else 1


@inlined
def vectors_in(together: bool) -> int:
    return 1 if together else lanes.WIDTH


@inlined
def per_belief(data: Singles, place: int, together: bool) -> Singles:
    return lanes.load(data, place * lanes.WIDTH) if together else lanes.splat(data[place])


@inlined
def per_vector(data: Singles, at: int, together: bool) -> Singles:
    return lanes.repeat(data, at) if together else lanes.load(data, at)


@inlined
def only(sums: Singles, vectors: int, together: bool) -> Singles:
    """The lanes of so many vectors, and −∞ in the rest."""
    return lanes.head(sums, vectors * beliefs_in(together))


@inlined
def put(data: Singles, place: int, numbers: Singles, together: bool) -> None:
    """The reverse of `per_belief`."""
    if together:
        lanes.store(data, place * lanes.WIDTH, numbers)
    else:
        data[place] = lanes.lane(numbers, 0)


@inlined
def greatest(products: Singles, together: bool) -> Singles:
    """Each belief's."""
    return products if together else lanes.splat(lanes.greatest(products))


@inlined
def raise_to(data: Singles, place: int, numbers: Singles, together: bool) -> None:
    old = per_belief(data, place, together)
    put(data, place, lanes.raised(old, numbers) if together else lanes.larger(old, numbers), together)


@inlined
def blank_tile(vectors: int, together: bool) -> Tile:
    zero, span = lanes.splat(0.0), vectors_in(together)
    if vectors >= 4 * span:
        return zero, zero, zero, zero
    b, c = only(zero, vectors - span, together), only(zero, vectors - 2 * span, together)
    return only(zero, vectors, together), b, c, only(zero, vectors - 3 * span, together)


@inlined
def add_row(tile: Tile, weights: Singles, data: Singles, at: int, together: bool) -> Tile:
    span = vectors_in(together)
    return (
        lanes.multiply_add(weights, per_vector(data, at, together), tile[0]),
        lanes.multiply_add(weights, per_vector(data, at + span, together), tile[1]),
        lanes.multiply_add(weights, per_vector(data, at + 2 * span, together), tile[2]),
        lanes.multiply_add(weights, per_vector(data, at + 3 * span, together), tile[3]),
    )


@inlined
def store_tile(data: Singles, at: int, tile: Tile) -> None:
    lanes.store(data, at, tile[0])
    lanes.store(data, at + lanes.WIDTH, tile[1])
    lanes.store(data, at + 2 * lanes.WIDTH, tile[2])
    lanes.store(data, at + 3 * lanes.WIDTH, tile[3])


@inlined
def top_of(tile: Tile) -> Singles:
    return lanes.larger(lanes.larger(tile[0], tile[1]), lanes.larger(tile[2], tile[3]))


@inlined
def clear(data: Singles, lo: int, hi: int, together: bool) -> None:
    """To −∞. Up to fifteen more places may be cleared too."""
    at = lo * beliefs_in(together)
    while at < hi * beliefs_in(together):
        lanes.store(data, at, lanes.splat(-math.inf))
        at += lanes.WIDTH

"""The map: a block that the vehicle circles anticlockwise, and its streets as shapes."""

from collections.abc import Iterator

from sip_ros.drive.geometry import CYCLE_LANE, KERB, LANE, Frame
from sip_ros.drive.shapes import CYLINDER, SPHERE, Shape, slab
from sip_ros.drive.sites import DETOUR, EXIT, Crossroads, LeftTurn, Lights, Site, Zebra
from sip_ros.drive.things import Exit

WIDTH, DEPTH = 130, 56
_TOP = DEPTH * 1j
_ARM = 76  # how far a street runs on past the block

# In the order in which the vehicle meets them.
ROUTE: tuple[tuple[type[Site], str, Frame], ...] = (
    (Lights, "light1", Frame(0, -1j)),
    (Zebra, "zebra1", Frame(28, 1)),
    (Crossroads, "cross1", Frame(WIDTH / 2, 1)),
    (LeftTurn, "left1", Frame(WIDTH, 1)),
    (Zebra, "zebra2", Frame(WIDTH + 29j, 1j)),
    (Lights, "light2", Frame(WIDTH + _TOP, 1j)),
    (Zebra, "zebra3", Frame(WIDTH - 28 + _TOP, -1)),
    (Crossroads, "cross2", Frame(WIDTH / 2 + _TOP, -1)),
    (Zebra, "zebra4", Frame(26 + _TOP, -1)),
    (LeftTurn, "left2", Frame(_TOP, -1)),
    (Zebra, "zebra5", Frame(29j, -1j)),
)

_GROUND, _PAVEMENT, ASPHALT = (0.11, 0.14, 0.16), (0.3, 0.33, 0.38), (0.17, 0.19, 0.23)
_CYCLING, _WHITE, _WALL = (0.18, 0.27, 0.29), (0.45, 0.48, 0.53), (0.23, 0.27, 0.34)
_LEAVES, _BARK = (0.17, 0.33, 0.27), (0.25, 0.21, 0.18)
_MAP = Frame(0, 1)

# Those of the western half; the eastern half is the same, turned round.
_HOUSES = (
    *((22 + 31j, 12 + 11j, 2.2), (38 + 29j, 13 + 13j, 2.8), (38 + 17j, 12 + 8j, 1.5)),
    *(
        (20 - 25j, 10 + 11j, 2.4),
        (33 - 27j, 9 + 13j, 2.8),
        (17 - 43j, 14 + 12j, 2.8),
        (36 - 44j, 14 + 11j, 2.4),
    ),
    *(
        (-28 - 27j, 13 + 12j, 2.2),
        (-38 + 16j, 12 + 22j, 2.0),
        (-28 + 71j, 13 + 12j, 2.8),
        (14 + 70j, 20 + 12j, 2.8),
    ),
)
_TREES = (
    *(14 + 14j, 20 + 16j, 15 + 21j, 27 + 19j, 15 + 40j, 13 - 12j, 14 - 19j, 47 - 12j, 49 - 19j, 12 - 28j),
    *(-12 - 12j, -12 - 20j, -21 - 11j, -21 + 12j, -14 + 43j, -12 + 68j, 38 + 69j),
)


def scenery() -> list[Shape]:
    """Everything that stands still. Flat layers differ in height, so that no renderer confuses them."""
    reach = (_ARM + 10) * (1 + 1j)
    shapes = [slab(_MAP, -reach, WIDTH + _TOP + reach, -0.12, _GROUND)]
    for y in (0, DEPTH):
        shapes += _street(Frame(y * 1j, 1), (0, WIDTH // 2, WIDTH))
    for x in (0, WIDTH // 2, WIDTH):
        shapes += _street(Frame(x, 1j), (0, DEPTH))
    for kind, _, frame in ROUTE:
        shapes += _markings(kind, frame)
    return [*shapes, *_gardens()]


def _street(frame: Frame, junctions: tuple[int, ...]) -> Iterator[Shape]:
    start, end = junctions[0] - _ARM, junctions[-1] + _ARM
    for half, top, color in ((KERB + 2.8, -0.08, _PAVEMENT), (KERB, -0.04, ASPHALT)):
        yield slab(frame, start - half * 1j, end + half * 1j, top, color)
    zebras = [frame.local(place.origin) for kind, _, place in ROUTE if kind is Zebra]
    gaps = [*junctions, *(spot.real for spot in zebras if abs(spot.imag) < 1)]
    for first, last in zip((start - 7, *junctions), (*junctions, end + 7), strict=True):
        for side in (-1j, 1j):
            inner, outer = (2 * CYCLE_LANE - KERB) * side, KERB * side
            yield slab(frame, first + 7 + inner, last - 7 + outer, 0.0, _CYCLING)
    for x in range(start + 2, end - 2, 5):
        if all(abs(x - gap) > (8 if gap in junctions else 4) for gap in gaps):
            yield slab(frame, x - 1.2 - 0.08j, x + 1.2 + 0.08j, 0.04, _WHITE)


def _markings(kind: type[Site], frame: Frame) -> Iterator[Shape]:
    if kind is Zebra:
        for stripe in range(-4, 5):
            yield slab(
                frame, -1.7 + (1.1 * stripe - 0.28) * 1j, 1.7 + (1.1 * stripe + 0.28) * 1j, 0.04, _WHITE
            )
        return
    yield slab(frame, -7.4 - 2 * LANE * 1j, -7.0, 0.04, _WHITE)
    if kind is LeftTurn:
        yield slab(frame.within(EXIT, 1j).within(Exit.BAY), -3.5 - 1.2j, 3.5 + 1.4j, -0.04, ASPHALT)
    if kind is Crossroads:
        yield slab(frame, (DETOUR.imag + 2) * 1j, DETOUR + 2 - 2j, -0.04, ASPHALT)
        yield slab(frame, DETOUR - 2, DETOUR.real + 2, -0.04, ASPHALT)


def _gardens() -> Iterator[Shape]:
    """Low houses and trees, set back so that they hide no junction and no caption."""
    for frame in (_MAP, Frame(WIDTH + _TOP, -1)):
        for corner, size, height in _HOUSES:
            yield slab(frame, corner, corner + size, height, _WALL, bottom=0)
        for number, spot in enumerate(_TREES):
            crown = 2.0 + 0.3 * (number % 3)
            yield Shape(CYLINDER, frame.within(spot), 0.4, (0.3, 0.3, 0.8), _BARK)
            yield Shape(SPHERE, frame.within(spot), 0.5 + crown / 2, (crown,) * 3, _LEAVES)

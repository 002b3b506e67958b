"""What the drive looks like: solids that map one to one onto markers."""

from typing import NamedTuple

from sip_ros.drive.geometry import Frame

CUBE, SPHERE, CYLINDER = 1, 2, 3  # as visualization_msgs/Marker numbers them

Color = tuple[float, float, float]
_GLASS, _SKIN, _METAL = (0.13, 0.17, 0.23), (0.87, 0.75, 0.65), (0.1, 0.11, 0.13)
_HOUSING = (0.5, 0.52, 0.55)
_LAMPS = {"red": (1.0, 0.2, 0.2), "amber": (1.0, 0.7, 0.1), "green": (0.2, 0.95, 0.45)}


class Shape(NamedTuple):
    kind: int
    frame: Frame  # of its centre
    z: float  # of its centre
    size: tuple[float, float, float]
    color: Color
    alpha: float = 1.0


def slab(frame: Frame, low: complex, high: complex, top: float, color: Color, bottom: float = -0.2) -> Shape:
    """A box between two opposite corners."""
    size = (abs((high - low).real), abs((high - low).imag), top - bottom)
    return Shape(CUBE, frame.within((low + high) / 2), (top + bottom) / 2, size, color)


def car(frame: Frame, color: Color, alpha: float) -> list[Shape]:
    return [
        Shape(CUBE, frame, 0.55, (4.3, 1.8, 0.7), color, alpha),
        Shape(CUBE, frame.within(-0.25), 1.1, (2.4, 1.6, 0.4), _GLASS, alpha),
        Shape(CUBE, frame.within(-0.3), 1.35, (2.1, 1.6, 0.1), color, alpha),
    ]


def vehicle() -> list[Shape]:
    """The car that is explained, in its own frame."""
    frame, blue = Frame(0, 1), (0.15, 0.6, 1.0)
    return [*car(frame, blue, 1.0), Shape(CYLINDER, frame, 0.1, (6.0, 3.6, 0.04), blue, 0.4)]


def van(frame: Frame, color: Color, alpha: float) -> list[Shape]:
    return [
        Shape(CUBE, frame.within(-0.6), 1.25, (3.6, 1.9, 2.1), color, alpha),
        Shape(CUBE, frame.within(1.8), 0.9, (1.2, 1.8, 1.4), color, alpha),
    ]


def cyclist(frame: Frame, color: Color, alpha: float) -> list[Shape]:
    return [
        Shape(CUBE, frame, 0.4, (1.8, 0.2, 0.7), _METAL, alpha),
        Shape(CYLINDER, frame, 1.15, (0.55, 0.55, 0.8), color, alpha),
        Shape(SPHERE, frame, 1.75, (0.42, 0.42, 0.42), _SKIN, alpha),
    ]


def walker(frame: Frame, color: Color, alpha: float) -> list[Shape]:
    return [
        Shape(CYLINDER, frame, 0.8, (0.65, 0.65, 1.4), color, alpha),
        Shape(SPHERE, frame, 1.75, (0.5, 0.5, 0.5), _SKIN, alpha),
    ]


def traffic_light(frame: Frame, lit: str) -> list[Shape]:
    """The lamp that is lit bulges out of the housing, to be seen from every side."""
    lamps = [
        Shape(SPHERE, frame, 4.5 - place, *(((1.4,) * 3, color) if name == lit else ((0.8,) * 3, _GLASS)))
        for place, (name, color) in enumerate(_LAMPS.items())
    ]
    return [
        Shape(CYLINDER, frame, 1.0, (0.25, 0.25, 2.0), _HOUSING),
        Shape(CUBE, frame, 3.5, (0.5, 1.2, 3.2), _HOUSING),
        *lamps,
    ]

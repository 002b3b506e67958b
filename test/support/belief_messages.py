"""Beliefs as plain values, for driving the service without ROS."""

from served_models import at_the_light, tables

from sip_ros.service.belief import SECOND, Anchor, Belief, Header, Point, Stamp
from sip_ros.service.config import parse_config
from sip_ros.service.service import Service

TOPIC = "/pomdp/a/belief"


def at(seconds):
    return 1_700_000_000 * SECOND + round(seconds * SECOND)


def header(time, frame="map"):
    return Header(Stamp(*divmod(time, SECOND)), frame)


def belief(instance="a", stamp=0, frame="map", **fields):
    fields = {"model": "light", "probabilities": at_the_light(), **fields}
    return Belief(instance=instance, header=header(stamp, frame), **fields)


def anchor(feature, x, object_id=""):
    return Anchor(feature, object_id, Point(x, 0.0, 0.0))


def service(**parameters):
    return Service({name: tables(name) for name in ("light", "tiger")}, parse_config(parameters))


def heard(service, *message):
    """The entries that one message gives."""
    service.collect()
    service.receive(*message)
    return list(service.collect().entries)


def statuses(service, now):
    return {entry.instance: entry.status for entry in service.tick(now).entries}

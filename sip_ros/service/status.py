"""Whether an instance is explained, and if not, why. The numbers are those of `Explanation.status`."""

from enum import IntEnum
from functools import cached_property

NAME_LIMIT = 256  # characters of a publisher's text that are ever repeated in the output


class Status(IntEnum):
    OK = 0
    STALE = 1
    UNKNOWN_MODEL = 2
    WRONG_HASH = 3
    INVALID_BELIEF = 4
    CONFLICT = 5
    MISSED_STEP = 6
    CANNOT_TELL = 7  # explained, but the error is too large to say whether anything is worth knowing

    @cached_property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")

    @property
    def is_explained(self) -> bool:
        return self in (Status.OK, Status.CANNOT_TELL)


STATUSES = tuple(Status)  # by number; calling the class is slow


class Refused(Exception):
    """A belief that cannot be explained. It becomes its instance's status."""

    def __init__(self, status: Status, text: str) -> None:
        self.status = status
        self.text = text

"""From the bytes on one topic to what the service takes, for the node and for replays alike."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from sip_ros.errors import InputError
from sip_ros.service.belief import Message, Undecodable
from sip_ros.service.codec.cdr import Decoded
from sip_ros.service.codec.foreign import Input, Names
from sip_ros.service.codec.kinds import KINDS
from sip_ros.service.config import BELIEF, BELIEF_ARRAY


class Decoder(NamedTuple):
    type: str
    via: Input | None  # None for a type of `KINDS`
    fields: Callable[[bytes], Decoded]  # as `cdr.decoder` makes it

    @property
    def has_arrays(self) -> bool:
        return self.via.is_array if self.via else not self.type.endswith("Belief")

    @property
    def is_flat(self) -> bool:
        """A `Batch` takes its messages as their bytes, if they are little-endian, so they need no `decode`."""
        return self.via is None and self.type in (BELIEF, BELIEF_ARRAY)

    def decode(self, data: bytes, names: Mapping[str, Names]) -> Message:
        """Raise ValueError, or what the general decoder raises, if the bytes are not of this type."""
        if self.via is None:
            return KINDS[self.type](self.fields(data))
        try:
            return self.via.read(self.fields(data), names.get(self.via.model, Names()))
        except InputError as error:
            return Undecodable(str(error))

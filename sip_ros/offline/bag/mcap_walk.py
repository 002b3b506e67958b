"""Finding the records in a stretch of an MCAP file, in a kernel."""

import numpy as np
from mcap.opcode import Opcode

from sip_ros.arrays import Bytes, Ints
from sip_ros.jit import kernel
from sip_ros.offline.bag.records import COLUMNS, END, LOGGED, PUBLISHED, SEQUENCE, START, TIME, TOPIC
from sip_ros.service.codec.wire import little_endian

HEAD, MESSAGE_HEAD = 9, 31  # an opcode and a length; then a channel, a sequence number and two times
_MESSAGE, _SCHEMA, _CHANNEL = int(Opcode.MESSAGE), int(Opcode.SCHEMA), int(Opcode.CHANNEL)


@kernel
def walk(data: Bytes) -> tuple[Ints, Ints, bool]:
    """The whole messages as rows of `Records`, with channels as topics; the opcode and bounds of each definition;
    and whether a blank part came before the end.
    """
    rows, definitions = (
        np.empty((len(data) // MESSAGE_HEAD, COLUMNS), np.int64),
        np.empty((len(data) // HEAD, 3), np.int64),
    )
    at = messages = defined = 0
    while at + MESSAGE_HEAD <= len(data):
        opcode, length = data[at], little_endian(data, at + 1, 8)
        if not 0 <= length <= len(data) - at - HEAD:
            break
        after = at + HEAD + length
        if opcode == 0:
            return rows[:messages], definitions[:defined], True
        if opcode == _MESSAGE and after >= at + MESSAGE_HEAD:
            row = rows[messages]
            row[TOPIC], row[SEQUENCE] = (
                little_endian(data, at + HEAD, 2),
                little_endian(data, at + HEAD + 2, 4),
            )
            row[TIME] = row[LOGGED] = little_endian(data, at + HEAD + 6, 8)
            row[PUBLISHED], row[START], row[END] = (
                little_endian(data, at + HEAD + 14, 8),
                at + MESSAGE_HEAD,
                after,
            )
            messages += 1
        elif _SCHEMA <= opcode <= _CHANNEL:
            definitions[defined, 0], definitions[defined, 1], definitions[defined, 2] = (
                opcode,
                at + HEAD,
                after,
            )
            defined += 1
        at = after
    return rows[:messages], definitions[:defined], False

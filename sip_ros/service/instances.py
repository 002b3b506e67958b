"""The rules for live POMDPs, as a kernel: who publishes each, how fresh it is, and where its messages stand in turn.

It fills in a batch's rows. STATUS and its two DETAILs say why one is refused; otherwise ENGINE will look it up, at
its TIME, in its instance's SLOT, which it ADVANCEs by some steps. A *source* is a publisher on a topic.
"""

from typing import NamedTuple

import numpy as np

from sip_ros.arrays import Ints
from sip_ros.explain.explainer import NO_ACTION, OWN_ACTION
from sip_ros.jit import inner, kernel
from sip_ros.service.belief import LATEST_STAMP, SECOND
from sip_ros.service.codec import wire
from sip_ros.service.status import Status

JOINED, RESTART, REPEAT = -2, -1, 0  # as ADVANCE. JOINED: a restart, at a step that may not be the first
NO_ENGINE, APART = -1, -2  # as ENGINE
STALE, CONFLICT = int(Status.STALE), int(Status.CONFLICT)
TWICE = -1  # in place of the other source of a conflict: one list held the instance twice

# The state's numbers.
NOW, PATIENCE, MEMORY, MOST, HAS_ACTIONS, RECEIVED, OUT_OF_ORDER, EVICTED = range(8)
_LISTS, _ORDERED, _ROWS, _PLACES, _SHOWN, _REFUSED, WAS_CLEARED = range(8, STATE_SIZE := 15)

# A source's row, and the start of an instance's: when it was heard, and the latest list that it sent or was in.
HEARD, _LIST, _LIST_STAMP, _LIST_HEARD, _LIST_SIZE = range(SOURCE_COLUMNS := 5)
(
    _PLACE,  # in the order of the live instances, counting from 1; 0: it is not live
    _SOURCE,
    _FRESH,  # when the latest belief held, on the service's clock
    _STAMP,  # as published; 0: none
    _STEP,  # of the latest belief that was looked up
    _TURN,  # of the latest message of an unnamed publisher, in its sequence
    _SETBACK,  # when that last went back
    _LATEST,  # the place of its latest entry
    _TIME,  # and that one's time
    ENGINE,
    _SLOT,
    _DISPUTED,  # until when two publishers are taken to use it
    _RIVAL,  # and their sources
    _OTHER_RIVAL,
    _FORMER,  # the last source before this one, and when it was heard
    _FORMER_HEARD,
    _ELDEST,  # the same of the earliest that is still recent
    _ELDEST_HEARD,
) = range(SOURCE_COLUMNS, INSTANCE_COLUMNS := SOURCE_COLUMNS + 18)

_NEVER = -(2**62)
_ANOTHER_CLOCK = 60 * SECOND  # a stamp further behind than this is not late, but on a clock of its own
_LONGEST_GAP = 1_000_000  # steps; keeps the count of missed ones within its field


class _Live(NamedTuple):
    state: Ints
    instances: Ints
    sources: Ints
    slots: Ints  # for each engine: how many it has, how many of them are free, and those
    order: Ints  # the instances, the oldest first; −1 where one has ended


@inner
def _release(slots: Ints, me: Ints) -> None:
    if me[ENGINE] >= 0:
        free = slots[me[ENGINE]]
        free[2 + free[1]] = me[_SLOT]
        free[1] += 1
    me[ENGINE] = NO_ENGINE


@inner
def _end(live: _Live, number: int) -> None:
    me = live.instances[number]
    _release(live.slots, me)
    live.order[me[_PLACE] - 1], me[_PLACE] = -1, 0


@inner
def _close_ranks(live: _Live) -> None:
    kept = 0
    for number in live.order[: live.state[_ORDERED]]:
        if number >= 0:
            live.order[kept], live.instances[number, _PLACE] = number, kept + 1
            kept += 1
    live.state[_ORDERED] = kept


@inner
def _step_back(live: _Live, now: int) -> None:
    """Stamps will follow the clock. After a loop or a seek, what was live belongs to another moment."""
    is_far = now < live.state[NOW] - live.state[PATIENCE]
    live.state[WAS_CLEARED] |= is_far
    for number in live.order[: live.state[_ORDERED]]:
        if number >= 0:
            me = live.instances[number]
            me[HEARD], me[_FRESH], me[_STAMP], me[_LIST_STAMP] = (
                min(me[HEARD], now),
                min(me[_FRESH], now),
                0,
                0,
            )
            for column in (_DISPUTED, _FORMER_HEARD, _ELDEST_HEARD):  # what has lapsed must not come back
                if me[column] < live.state[NOW] - live.state[PATIENCE] * (column != _DISPUTED):
                    me[column] = _NEVER
            if is_far:
                _end(live, number)
    for number in range(len(live.sources)):
        live.sources[number, _LIST_STAMP] = 0


@inner
def _is_earlier(stamp: int, held: int, now: int, patience: int) -> bool:
    """Than a stamp that can be trusted: one from the far future must not shut out the present."""
    return stamp < held and (held <= now or held - stamp <= patience)


@inner
def _dispute(me: Ints, rival: int, other: int, until: int) -> None:
    me[_DISPUTED], me[_RIVAL], me[_OTHER_RIVAL] = until, rival, other


@inner
def _is_in_turn(me: Ints, source: int, sequence: int, stamp: int, step: int, now: int, patience: int) -> bool:
    """False if a newer belief is held. A stale one overtakes nothing."""
    if sequence >= 0:
        # One publisher's messages come in order. Going back once is a restart; twice takes a second publisher.
        # A step may be repeated, and starts again at 1 with each episode.
        turn = sequence or step
        if turn <= me[_TURN] if sequence else 1 < turn < me[_TURN]:
            if now - patience <= me[_SETBACK] <= now:
                _dispute(me, me[_SOURCE], me[_SOURCE], now + patience)
            me[_SETBACK] = now
        me[_TURN] = turn
    if (
        source != me[_SOURCE]
    ):  # a new one takes over, as after a restart; one that comes back is a second publisher
        for former in (_FORMER, _ELDEST):
            if me[former] == source and me[former + 1] >= now - patience:
                _dispute(me, source, me[_SOURCE], now + patience)
                me[former + 1] = _NEVER
        for former in (_FORMER, _ELDEST):
            if former == _FORMER or me[former + 1] < now - patience:
                me[former], me[former + 1] = me[_SOURCE], me[HEARD]
        me[_SOURCE] = source
        return True
    if now - me[_FRESH] > patience:
        return True
    if stamp and stamp != me[_STAMP]:
        return not _is_earlier(stamp, me[_STAMP], now, patience)
    return not 1 < step < me[_STEP]


@inner
def _advance(slots: Ints, me: Ints, row: Ints, step: int, is_same_time: bool) -> int:
    """Move on to this step, and return by how many steps that was."""
    last, me[_STEP] = me[_STEP], step
    if row[wire.ENGINE] != me[ENGINE]:
        _release(slots, me)
        free = slots[row[wire.ENGINE]]
        me[ENGINE], me[_SLOT] = row[wire.ENGINE], free[1 + free[1]] if free[1] else free[0]
        free[0], free[1] = free[0] + (free[1] == 0), max(free[1] - 1, 0)
    elif step >= last and row[wire.TIME] >= me[_TIME]:
        return min(step - last, _LONGEST_GAP) if step else REPEAT if is_same_time else 1
    return RESTART if step == 1 else JOINED


@inner
def _take(live: _Live, number: int, row: Ints, source: int, sequence: int, is_broken: bool) -> bool:
    """False if the belief came out of order."""
    state, me, stamp = live.state, live.instances[number], row[wire.STAMP]
    now, patience, step = state[NOW], state[PATIENCE], row[wire.STEP] if row[wire.STEP] >= 0 else 2**63 - 1
    if not me[_PLACE]:
        for column in range(INSTANCE_COLUMNS):
            me[column] = 0
        live.order[state[_ORDERED]] = number
        state[_ORDERED] += 1
        me[_PLACE], me[_SOURCE], me[ENGINE] = state[_ORDERED], source, NO_ENGINE
        me[_SETBACK] = me[_DISPUTED] = me[_FORMER_HEARD] = me[_ELDEST_HEARD] = _NEVER
    elif not (is_broken or _is_in_turn(me, source, sequence, stamp, step, now, patience)):
        return False
    is_same_time = stamp != 0 and stamp == me[_STAMP]
    if not is_same_time:
        me[_FRESH] = stamp if stamp and 0 <= now - stamp < _ANOTHER_CLOCK else now
        me[_STAMP] = me[_STAMP] if is_broken else stamp
    me[HEARD], row[wire.TIME], row[wire.ADVANCE] = now, min(stamp, LATEST_STAMP) or now, REPEAT
    state[HAS_ACTIONS] |= row[wire.ACTION] != NO_ACTION
    if now < me[_DISPUTED] <= now + patience and not is_broken:
        _release(live.slots, me)  # two histories have been mixed
        row[wire.STATUS], row[wire.ENGINE] = CONFLICT, NO_ENGINE
        row[wire.DETAIL], row[wire.OTHER_DETAIL] = me[_RIVAL], me[_OTHER_RIVAL]
    elif row[wire.ENGINE] != NO_ENGINE:
        if me[_FRESH] < now - patience:
            row[wire.STATUS], row[wire.DETAIL], row[wire.OTHER_DETAIL] = STALE, now - me[_FRESH], True
        if row[wire.ENGINE] == APART:
            _release(live.slots, me)
            me[_STEP] = step
        else:
            row[wire.ADVANCE] = _advance(live.slots, me, row, step, is_same_time)
            row[wire.SLOT], row[wire.ACTION] = (
                me[_SLOT],
                row[wire.ACTION] if state[HAS_ACTIONS] else OWN_ACTION,
            )
    me[_LATEST], me[_TIME] = state[_PLACES], row[wire.TIME]
    state[_PLACES] += 1
    return True


@inner
def _unnamed_list(live: _Live, rows: Ints, numbers: Ints, source: int) -> int:
    """An unnamed publisher's list follows the one that its live instances were last in. Return one of those.

    If they were in several, it cannot be told which is its own, so it follows none and ends nothing: −1.
    """
    found = -1
    for k in range(len(rows)):
        number = numbers[rows[k, wire.NAME]]
        if live.instances[number, _PLACE] and live.instances[number, _SOURCE] == source:
            if found >= 0 and live.instances[number, _LIST] != live.instances[found, _LIST]:
                return -1
            found = number
    return found


@inner
def _hear(live: _Live, message: Ints, rows: Ints, numbers: Ints, source: int, sequence: int) -> None:
    """The rows that are kept move up, over those that were not."""
    state, own = live.state, rows[message[wire.FIRST] : message[wire.FIRST] + message[wire.BELIEFS]]
    now, patience, stamp, is_list = (
        state[NOW],
        state[PATIENCE],
        message[wire.ARRAY_STAMP],
        message[wire.FORM] == wire.ARRAY,
    )
    state[RECEIVED] += len(own)
    sender = before = live.sources[source]
    sender[HEARD], last, absent = now, 0, 0
    if is_list:
        member = _unnamed_list(live, own, numbers, source) if sequence >= 0 else -1
        if member >= 0:
            before = live.instances[member]
        if member >= 0 or sequence < 0:
            last, absent = before[_LIST], before[_LIST_SIZE]
            if (
                stamp
                and now - before[_LIST_HEARD] <= patience
                and _is_earlier(stamp, before[_LIST_STAMP], now, patience)
            ):
                state[OUT_OF_ORDER] += len(own)  # it must not end, or bring back, what a later list settled
                return
        state[_LISTS] += 1
        sender[_LIST], sender[_LIST_STAMP], sender[_LIST_HEARD], sender[_LIST_SIZE] = (
            state[_LISTS],
            stamp,
            now,
            len(own),
        )
    for k in range(len(own)):
        number = numbers[own[k, wire.NAME]]
        me = live.instances[number]
        if is_list and me[_PLACE]:
            absent -= me[_LIST] == last
            if me[_LIST] == state[_LISTS]:
                _dispute(me, source, TWICE, now + patience)
        if _take(live, number, own[k], source, sequence, message[wire.FORM] == wire.BROKEN):
            for column in range(wire.COLUMNS if state[_ROWS] < message[wire.FIRST] + k else 0):
                rows[state[_ROWS], column] = own[k, column]
            state[_ROWS] += 1
        else:
            state[OUT_OF_ORDER] += 1
        for column in range(_LIST, SOURCE_COLUMNS if is_list else 0):
            me[column] = sender[column]
    for number in live.order[: state[_ORDERED] if absent > 0 else 0]:
        if (
            number >= 0
            and live.instances[number, _LIST] == last
            and live.instances[number, _SOURCE] == source
        ):
            _end(live, number)


@inner
def _evict(live: _Live, excess: int) -> None:
    """Those that were heard longest ago, found by bisecting the time."""
    order, low, high = live.order[: live.state[_ORDERED]], _NEVER, live.state[NOW]
    live.state[EVICTED] += excess
    while high - 1 > low:
        middle, older = (low >> 1) + (high >> 1) + (low & high & 1), 0
        for number in order:
            older += live.instances[number, HEARD] <= middle
        low, high = (middle, high) if older < excess else (low, middle)
    for time in (low, high):
        for number in order:
            if excess and number >= 0 and live.instances[number, HEARD] <= time:
                _end(live, number)
                excess -= 1


@inner
def _mark(live: _Live, shown: Ints, refused: Ints) -> None:
    """A tick: end the instances that have fallen silent, and note the latest entry of the others."""
    state, now = live.state, live.state[NOW]
    recent = now - state[PATIENCE]
    _close_ranks(live)
    if state[_ORDERED] > state[MOST]:
        _evict(live, state[_ORDERED] - state[MOST])
    for number in live.order[: state[_ORDERED]]:
        if number < 0:
            continue
        me = live.instances[number]
        is_stale = me[_FRESH] < recent
        if is_stale and me[HEARD] < now - state[MEMORY]:
            _end(live, number)
            continue
        if is_stale or now < me[_DISPUTED] <= now + state[PATIENCE]:
            why = refused[state[_REFUSED]]
            why[0], why[1], why[2], why[3] = state[_SHOWN], CONFLICT, me[_RIVAL], me[_OTHER_RIVAL]
            if is_stale:
                why[1], why[2], why[3] = STALE, now - me[_FRESH], me[HEARD] >= recent
            state[_REFUSED] += 1
        shown[state[_SHOWN]] = me[_LATEST]
        state[_SHOWN] += 1


@kernel
def follow(
    tables: tuple[Ints, Ints, Ints],
    state: Ints,
    before: Ints,
    messages: Ints,
    rows: Ints,
    numbers: Ints,
    senders: Ints,
    ticks: Ints,
) -> tuple[int, Ints, Ints, Ints, Ints]:
    """Take the messages and the ticks in turn. `tables` are those of the instances, the sources and the slots.

    `before` are the live instances, `numbers` gives each NAME's instance, and `senders` each origin's source and
    sequence number, or −1. A tick's row has its time and the number of messages before it; it is left with whether all
    was cleared since the last tick, and the end of its part of what is shown. An entry's *place* counts the latest
    entries of the instances `before`, and then the rows that are kept.

    Return the number of those rows, the live instances, the places of their latest entries, the places that ticks
    show, and for each of these that is refused: where it stands among them, its status and its details.
    """
    instances, sources, slots = tables
    live = _Live(state, instances, sources, slots, np.empty(len(before) + len(rows), np.int64))
    most = len(ticks) * min(len(before) + len(numbers), state[MOST])
    shown, refused = np.empty(most, np.int64), np.empty((most, 4), np.int64)
    state[_ORDERED] = state[_PLACES] = len(before)
    state[_ROWS] = state[_SHOWN] = state[_REFUSED] = tick = done = 0
    for place in range(len(before)):
        live.order[place], instances[before[place], _LATEST] = before[place], place
    while tick < len(ticks) or done < len(messages):
        is_tick = tick < len(ticks) and ticks[tick, 1] <= done
        now = ticks[tick, 0] if is_tick else messages[done, wire.ARRIVAL]
        if now < state[NOW]:
            _step_back(live, now)
        state[NOW] = now
        if is_tick:
            _mark(live, shown, refused)
            ticks[tick, 0], ticks[tick, 1], state[WAS_CLEARED] = state[WAS_CLEARED], state[_SHOWN], False
            tick += 1
        else:
            origin = messages[done, wire.ORIGIN]
            _hear(live, messages[done], rows, numbers, senders[origin, 0], senders[origin, 1])
            done += 1
    _close_ranks(live)
    latest = np.empty(state[_ORDERED], np.int64)
    for place in range(len(latest)):
        latest[place] = instances[live.order[place], _LATEST]
    return state[_ROWS], live.order[: len(latest)], latest, shown[: state[_SHOWN]], refused[: state[_REFUSED]]

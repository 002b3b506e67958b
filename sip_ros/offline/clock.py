"""Moments of a bag as people write them: clock times in the local zone, and offsets.

A *moment* is in nanoseconds on the bag's steady time. The recorder's clock showed the same, unless it stepped.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from sip_ros.errors import InputError
from sip_ros.service.belief import SECOND

EARLIEST_DATE = 10**9 * SECOND  # 2001: an earlier time is a simulator's, or that of a clock not yet set
_DAY, _MILLISECOND = 86_400 * SECOND, SECOND // 1000
_UTC = timezone(timedelta())
_NUMBER = r"((?:\d{1,19}(?:\.\d*)?|\.\d+)(?:e-\d\d?)?)"
_OFFSET = re.compile(rf"(?:{_NUMBER}h)?(?:{_NUMBER}m(?:in)?)?(?:{_NUMBER}s?)?", re.ASCII)
_COLON_OFFSET = re.compile(rf"(?:(\d{{1,6}}):)?(\d{{1,6}}):{_NUMBER}", re.ASCII)
_CLOCK_TIME = re.compile(
    r"(?:(?P<date>\d{4}-\d\d-\d\d)(?:T| +|$))?"
    r"(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" *(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?|(?P<zone>[A-Z]{1,5}))?)?",
    re.ASCII,
)
_ROUNDING = SECOND // 20  # of a time that is typed to a tenth of a second
_FORMS = (
    "write a clock time (14:32:05), a date and time (2026-03-01T14:32:05Z) or an offset (90, +1:30, -10s)"
)


class Era(NamedTuple):
    """The moments between two steps of the recorder's clock, which showed each as `shift` earlier."""

    start: int
    end: int
    shift: int = 0

    @property
    def is_wall(self) -> bool:
        return self.start - self.shift >= EARLIEST_DATE


@dataclass(frozen=True)
class Clock:
    start: int
    end: int
    stepped: tuple[Era, ...] = ()

    @cached_property
    def eras(self) -> tuple[Era, ...]:
        return self.stepped or (Era(self.start, self.end),)

    def era(self, moment: int) -> Era:
        return self.eras[self._number(moment)]

    def steady(self, stamp: int, now: int) -> int:
        """A stamp as a moment. Its publisher's clock may have stepped with the recorder's or not."""
        number = self._number(now)
        shifts = (era.shift for era in self.eras[max(number - 1, 0) : number + 2])
        return min((stamp, *(stamp + shift for shift in shifts)), key=lambda moment: abs(moment - now))

    def moment(self, text: str, option: str = "--at") -> int:
        moment, miss = self._parse(text, option)
        if miss > _ROUNDING:
            raise InputError(f"{option} {text} is outside the bag, which runs {self.extent()}")
        return min(max(moment, self.start), self.end)

    def interval(self, start: str | None, end: str | None) -> tuple[int, int]:
        """--from and --to, within the bag."""
        first = self.start if start is None else self._parse(start, "--from")[0]
        last = self.end if end is None else self._parse(end, "--to")[0]
        if first > self.end + _MILLISECOND or last < self.start:
            option = f"--from {start}" if first > self.end else f"--to {end}"
            raise InputError(f"{option} is outside the bag, which runs {self.extent()}")
        if min(first, self.end) > last:
            raise InputError(f"--from {start} is after --to {end}")
        return min(max(first, self.start), self.end), min(last, self.end)

    def offset(self, moment: int) -> float:
        return (moment - self.start) / SECOND

    def short(self, moment: int) -> str:
        """In the plainest form that leads back to this moment alone. It is rounded up, to follow the message."""
        era = self.era(moment)
        if era.is_wall:
            reading = _rounded_up(moment - era.shift)
            local = _local(reading)
            plain = f"{local:%H:%M:%S}{_fraction(reading)}"
            zoned = plain + local.isoformat(timespec="seconds")[19:]
            for text in (plain, zoned, f"{local:%Y-%m-%d}T{plain}", f"{local:%Y-%m-%d}T{zoned}"):
                if self._nearest(self._readings(text))[0] == [reading + era.shift]:
                    return text
        return f"+{seconds_text(moment - self.start)}"

    def extent(self) -> str:
        seconds = f"{self.offset(self.end):.1f} s"
        dated = next((era for era in self.eras if era.is_wall), None)
        if dated is None:
            return f"for {seconds} of simulated time"
        day, last = _local(dated.start - dated.shift), _local(self.end - self.eras[-1].shift)
        end = self.short(self.end)
        zone = f" {day:%Z}" if day.utcoffset() == last.utcoffset() and ":" in end else ""
        return f"from {self.short(self.start)} to {end}{zone} on {day:%Y-%m-%d} ({seconds})"

    def _number(self, moment: int) -> int:
        return max(bisect_right(self.eras, moment, key=lambda era: era.start) - 1, 0)

    def _parse(self, text: str, option: str) -> tuple[int, int]:
        """The moment, and by how much it misses the bag."""
        written = text.strip()
        sign, rest = (written[0], written[1:]) if written.startswith(("+", "-")) else ("", written)
        match = _OFFSET.fullmatch(rest.replace(" ", "").lower()) or (sign and _COLON_OFFSET.fullmatch(rest))
        if match and rest:
            parts = zip(match.groups(), (3600, 60, 1), strict=True)
            offset = round(sum(Decimal(part or 0) * unit for part, unit in parts) * SECOND)
            moment = self.end - offset if sign == "-" else self.start + offset
            is_unix = not sign and offset >= EARLIEST_DATE
            moments, miss = self._nearest([offset]) if is_unix else ([moment], self._miss(moment))
            if miss and written.isdigit() and not self._miss(int(written)):
                return int(written), 0  # in nanoseconds, as --json prints a moment
        else:
            try:
                moments, miss = self._nearest(self._readings(written))
            except (ValueError, OverflowError):
                raise InputError(f"{option}: {text!r} is not a time; {_FORMS}") from None
        if len(moments) > 1:
            times = "twice" if len(moments) == 2 else f"{len(moments)} times"
            choices = " or ".join(map(self.short, moments[:5]))
            raise InputError(f"{option} {text} is ambiguous, for the bag holds it {times}: give {choices}")
        return moments[0], miss

    def _miss(self, moment: int) -> int:
        return max(self.start - moment, moment - self.end, 0)

    def _nearest(self, readings: list[int]) -> tuple[list[int], int]:
        """The moments at which the clock showed one of these, or else the nearest one; and by how much it misses."""
        found = []
        ends = [*(era.start - 1 for era in self.eras[1:]), self.end + _MILLISECOND]
        for era, end in zip(self.eras, ends, strict=True):
            for moment in (reading + era.shift for reading in readings):
                within = min(max(moment, era.start), end)
                beyond = within in (self.start, ends[-1])  # or else the clock skipped it
                found.append((abs(moment - within), moment if beyond else within))
        miss, nearest = min(found)
        return ([nearest] if miss else sorted({moment for off, moment in found if not off})), miss

    def _readings(self, text: str) -> list[int]:
        """What a clock time can mean: on any day of the bag, and in either pass of a repeated hour."""
        match = _CLOCK_TIME.fullmatch(text.upper())
        if not (match and text):
            raise ValueError
        zone = None
        if match["sign"]:
            ahead = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
            zone = timezone(ahead if match["sign"] == "+" else -ahead)
        elif match["zone"] in ("Z", "UTC", "GMT"):
            zone = _UTC
        hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
        readings = set()
        for day in [date.fromisoformat(match["date"])] if match["date"] else set(self._days()):
            for fold in (0, 1):
                written = datetime.combine(day, time(hour, minute, second, tzinfo=zone, fold=fold))
                whole = int(written.timestamp()) * SECOND
                local = written if zone else _local(whole)
                if zone or (
                    local.replace(tzinfo=None) == written and match["zone"] in (None, local.tzname())
                ):
                    readings.add(whole + int((match["fraction"] or "")[:9].ljust(9, "0")))
        if not readings:
            raise ValueError
        return list(readings)

    def _days(self) -> Iterator[date]:
        for era in [era for era in self.eras if era.is_wall] or self.eras[:1]:
            first = datetime.fromtimestamp((era.start - era.shift) // SECOND, _UTC).date()
            days = min((era.end - era.start) // _DAY, 366) + 3
            yield from (first + timedelta(day) for day in range(-1, days))


def seconds_text(nanoseconds: int) -> str:
    """An offset as `--at` takes it, rounded up."""
    rounded = _rounded_up(nanoseconds)
    return f"{rounded // SECOND}{_fraction(rounded)}"


def _rounded_up(nanoseconds: int) -> int:
    return nanoseconds + -nanoseconds % _MILLISECOND


def _fraction(nanoseconds: int) -> str:
    return f".{nanoseconds % SECOND // _MILLISECOND:03}".removesuffix("00")


def _local(reading: int) -> datetime:
    return datetime.fromtimestamp(reading // SECOND, _UTC).astimezone()

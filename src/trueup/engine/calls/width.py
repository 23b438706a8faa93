"""How many refreshes one provider configuration's API serves at once, learnt from how long they take.

The law is TCP Vegas, with its slow start. It works in rounds of one reply for each place. A round's
*slowdown* is the time that reads spent in flight, over the time that the same work usually takes on a narrow
run. An API that serves every read at once has a slowdown of 1. One that queues half of them, or whose plugin
is quietly waiting to retry half of them, has 2, and that shows before the late replies are in.

A busy machine slows replies too, and can't be told from a busy API. Either way more reads would gain nothing.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import inf, isqrt

NARROW = 10
"""The calls at once that Terraform and OpenTofu make by default. No width is below it."""
WIDEST = 128

_QUICK, _SLOW = 1.25, 1.5
"""Below the first slowdown a width grows, and above the second it shrinks."""
_TOO_QUICK = 0.85
"""Below this it is no chance, and the usual times were too long."""
_REMEMBERED = 30
"""About how many narrow replies make a type's usual time."""
_ENOUGH = 5
"""How many replies make it for a type that is first met on a wide run."""


@dataclass(eq=False, slots=True)
class Read:
    type: str
    start: float


class Width:
    """The law alone: it is told the time, and waits for nothing."""

    def __init__(self, ceiling: int = WIDEST) -> None:
        self.places = NARROW
        self._ceiling = ceiling
        self._doubles = True
        self._slowdown = 1.0
        self._usual: dict[str, tuple[float, int]] = {}
        """By resource type, since one may take twenty requests: the mean seconds, and of how many replies."""
        self._in_flight: set[Read] = set()
        self._counted_until = 0.0
        self._start_round()

    def sent(self, now: float, type: str) -> Read:
        self._count_until(now)
        self._in_flight.add(read := Read(type, now))
        return read

    def ended(self, now: float, read: Read, succeeded: bool, has_queue: bool) -> None:
        """With no queue, a wider run would have nothing to do."""
        self._count_until(now)
        self._in_flight.remove(read)
        # Reads from before a narrowing say nothing about the present width.
        if not succeeded or len(self._in_flight) >= self.places:
            self._start_round()
            return
        self._work += self._learn(read.type, now - read.start)
        self._replies += 1
        self._was_full |= has_queue
        if self._replies >= self.places:
            work = self._work + self._work_under_way()
            if work > 0 and self._spent > 0:
                self._judge(self._spent / work)
            self._start_round()

    def narrow(self) -> None:
        """Start again from the bottom, and with care."""
        self.places, self._doubles = NARROW, False

    def found_nothing(self) -> None:
        """An object read as gone. Such a read is wasted on a wide run, so many of them keep it narrow."""
        self.places = max(NARROW, self.places - NARROW)
        if self.places == NARROW:
            self._start_round()

    def overloaded(self, places: int) -> None:
        """A read failed at this width and passed on a narrow run, so never go beyond half of it again."""
        self._ceiling = max(NARROW, min(self._ceiling, places // 2))
        self.narrow()

    def _judge(self, slowdown: float) -> None:
        if self.places == NARROW:
            slowdown = 1.0  # These very replies say what is usual.
        elif slowdown < _TOO_QUICK:
            # The first replies also paid for signing in and connecting.
            scale = slowdown / _TOO_QUICK
            self._usual = {type: (mean * scale, count) for type, (mean, count) in self._usual.items()}
        self._slowdown = max(slowdown, 1.0)
        if slowdown > _SLOW:
            self.places, self._doubles = max(NARROW, int(self.places / slowdown)), False
        elif slowdown < _QUICK and self._was_full:
            step = self.places if self._doubles else isqrt(self.places)
            self.places = min(self._ceiling, self.places + step)

    def _learn(self, type: str, seconds: float) -> float:
        """Note a reply, and give its type's usual time."""
        mean, count = self._usual.get(type, (0.0, 0))
        if self.places == NARROW or count < _ENOUGH:
            count = min(count + 1, _REMEMBERED)
            mean += ((seconds if self.places == NARROW else seconds / self._slowdown) - mean) / count
            self._usual[type] = mean, count
        return mean

    def _count_until(self, now: float) -> None:
        self._spent += len(self._in_flight) * (now - self._counted_until)
        self._counted_until = now

    def _work_under_way(self) -> float:
        """What the reads in flight may have got done: none more than its usual time, however late it is."""
        now, usual = self._counted_until, self._usual
        return sum(min(now - read.start, usual.get(read.type, (inf,))[0]) for read in self._in_flight)

    def _start_round(self) -> None:
        self._replies, self._was_full = 0, False
        self._spent, self._work = 0.0, -self._work_under_way()

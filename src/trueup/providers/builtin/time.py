"""Stands in for the hashicorp/time plugin."""

import asyncio
import re
from contextlib import suppress
from datetime import datetime
from time import time_ns
from typing import Self

from trueup.functions.times import Moment, parse_duration, parse_timestamp
from trueup.hcl.evaluation.scope import FunctionError
from trueup.providers import sdk
from trueup.providers.builtin.checks import at_least_one, id_number, invalid_id

_SECOND = 10**9
_SECONDS_IN = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_UNITS = ("years", "months", "days", "hours", "minutes", "seconds")
"""In the order of an import ID."""
_UNIX_EPOCH = Moment.of(1970, 1, 1, 0, 0, 0).nanoseconds


def _at(unix: int) -> Moment:
    return Moment(_UNIX_EPOCH + unix * _SECOND, 0)


def _now() -> Moment:
    return _at(time_ns() // _SECOND)


def _unix(moment: Moment) -> int:
    return (moment.nanoseconds - _UNIX_EPOCH) // _SECOND - moment.offset * 60


def _clock(moment: Moment) -> list[int]:
    """The year, month, day, hour, minute and second."""
    fields = moment.fields()
    return [int(fields[specifier]) for specifier in ("YYYY", "M", "D", "h", "m", "s")]


def _timestamp(text: str) -> Moment:
    try:
        return parse_timestamp(text, 0, lenient=True)
    except FunctionError:
        raise ValueError('it must be an RFC 3339 timestamp such as "2030-01-31T12:00:00Z"') from None


def _duration(text: str) -> int:
    try:
        return parse_duration(text, 0)
    except FunctionError:
        raise ValueError('it must be a duration such as "1h30m", shorter than 292 years') from None


def _id_timestamp(text: str, form: str) -> Moment:
    try:
        return _timestamp(text)
    except ValueError:
        raise invalid_id(f"{form}, with times in RFC 3339") from None


def _later(moment: Moment, unit: str, count: int) -> Moment:
    """As in Go, a day past the end of its month runs over into the next."""
    if unit in _SECONDS_IN:
        return moment._replace(nanoseconds=moment.nanoseconds + count * _SECONDS_IN[unit] * _SECOND)
    year, month, day, *time = _clock(moment)
    year, month = divmod(year * 12 + month - 1 + count * (12 if unit == "years" else 1), 12)
    return _later(Moment.of(year, month + 1, 1, *time, offset=moment.offset), "days", day - 1)


def _spelled(given: str | None, moment: Moment) -> str:
    """The user's own spelling of a moment stays."""
    return given if given and str(_timestamp(given)) == str(moment) else str(moment)


def _has_passed(timestamp: str | None) -> bool:
    return bool(timestamp and _unix(_now()) >= _unix(_timestamp(timestamp)))


class _Clock(sdk.Object):
    year: int = sdk.computed("The year.")
    month: int = sdk.computed("The month, from 1.")
    day: int = sdk.computed("The day of the month.")
    hour: int = sdk.computed("The hour, from 0 to 23.")
    minute: int = sdk.computed("The minute.")
    second: int = sdk.computed("The second.")


class _Calendar(_Clock):
    year_day: int
    month_name: str
    weekday: int
    weekday_name: str
    iso_year: int
    iso_week: int

    @classmethod
    def of(cls, moment: Moment, **more: object) -> Self:
        parts, fields = cls(**more), moment.fields()
        parts.year, parts.month, parts.day, parts.hour, parts.minute, parts.second = _clock(moment)
        twin = datetime(
            2000 + parts.year % 400, parts.month, parts.day
        )  # the calendar repeats every 400 years
        parts.year_day, parts.weekday = twin.timetuple().tm_yday, twin.isoweekday() % 7
        parts.iso_year, parts.iso_week = (
            twin.isocalendar().year - twin.year + parts.year,
            twin.isocalendar().week,
        )
        parts.month_name, parts.weekday_name = fields["MMMM"], fields["EEEE"]
        return parts


class CalendarWithUnix(_Calendar):
    unix: int


class CalendarWithText(_Calendar):
    rfc3339: str


class Duration(sdk.Object):
    hours: float
    minutes: float
    seconds: float
    milliseconds: int
    microseconds: int
    nanoseconds: int


class Time(sdk.Provider):
    @sdk.function
    def rfc3339_parse(self, timestamp: str) -> CalendarWithUnix:
        """Split an RFC 3339 timestamp into its parts."""
        moment = _timestamp(timestamp)
        return CalendarWithUnix.of(moment, unix=_unix(moment))

    @sdk.function
    def unix_timestamp_parse(self, unix_timestamp: int) -> CalendarWithText:
        """Split a number of seconds since 1970 into the parts of that time in UTC."""
        return CalendarWithText.of(_at(unix_timestamp), rfc3339=str(_at(unix_timestamp)))

    @sdk.function
    def duration_parse(self, duration: str) -> Duration:
        """Express a duration such as "1h30m" in each of several units."""
        nanoseconds = _duration(duration)
        sign, size = -1 if nanoseconds < 0 else 1, abs(nanoseconds)
        scales = {unit: _SECONDS_IN[unit] * _SECOND for unit in ("hours", "minutes", "seconds")}
        return Duration(
            **{unit: sign * (size // scale + size % scale / scale) for unit, scale in scales.items()},
            milliseconds=sign * (size // 10**6),
            microseconds=sign * (size // 10**3),
            nanoseconds=nanoseconds,
        )


class _Triggered(sdk.Resource[Time]):
    triggers: dict[str, str] | None = sdk.argument("A change to these replaces the object.", replace=True)


class _Dated(_Clock, _Triggered):
    unix: int = sdk.computed("The seconds since 1970.")

    def _show(self, moment: Moment) -> None:
        self.year, self.month, self.day, self.hour, self.minute, self.second = _clock(moment)
        self.unix = _unix(moment)

    def _import_counts(self, prefix: str, units: tuple[str, ...], id: str, form: str) -> Moment:
        base, *counts = id.split(",")
        if len(counts) != len(units) or not any(counts):
            raise invalid_id(form)
        for unit, count in zip(units, counts, strict=True):
            setattr(self, prefix + unit, id_number(count, form) if count else None)
        return _id_timestamp(base, form)


@Time.register("time_static")
class Static(_Dated):
    """A time that stays put: the one given, or else that of its creation."""

    rfc3339: str | None = sdk.argument("The time.", computed=True, replace=True, check=_timestamp)
    id: str = sdk.computed("The same as `rfc3339`.", stable=True)

    def plan(self, prior: Self | None, config: Self) -> None:
        if prior is None and self.rfc3339:
            self._settle(self.rfc3339)

    async def create(self) -> None:
        self._settle(self.rfc3339 or str(_now()))

    async def import_(self, id: str) -> None:
        self._settle(str(_id_timestamp(id, "TIME")))
        self.triggers = {}

    def _settle(self, timestamp: str) -> None:
        self.id = self.rfc3339 = timestamp
        self._show(_timestamp(timestamp))


@Time.register("time_offset")
class Offset(_Dated):
    """A time at some distance from a base time."""

    base_rfc3339: str | None = sdk.argument(
        "The base, if not the time of creation.", computed=True, check=_timestamp
    )
    offset_years: int | None = sdk.argument("Years to add.")
    offset_months: int | None = sdk.argument("Months to add.")
    offset_days: int | None = sdk.argument("Days to add.")
    offset_hours: int | None = sdk.argument("Hours to add.")
    offset_minutes: int | None = sdk.argument("Minutes to add.")
    offset_seconds: int | None = sdk.argument("Seconds to add.")
    rfc3339: str = sdk.computed("The resulting time.")
    id: str = sdk.computed("The base time.")

    def validate(self) -> None:
        self.require_one_of(*(f"offset_{unit}" for unit in _UNITS))

    def plan(self, prior: Self | None, config: Self) -> None:
        if prior and self._offsets() != prior._offsets():
            self.base_rfc3339 = config.base_rfc3339 or prior.base_rfc3339
            self._settle()

    async def create(self) -> None:
        self._settle()

    async def update(self, prior: Self) -> None:
        self._settle()

    async def import_(self, id: str) -> None:
        form = "BASE,YEARS,MONTHS,DAYS,HOURS,MINUTES,SECONDS, with at least one number"
        self.base_rfc3339, self.triggers = str(self._import_counts("offset_", _UNITS, id, form)), {}
        self._settle()

    def _offsets(self) -> dict[str, int | None]:
        """In the order that the plugin adds them, which matters at the end of a month."""
        return {unit: getattr(self, f"offset_{unit}") for unit in sorted(_UNITS)}

    def _settle(self) -> None:
        moment = base = _timestamp(self.base_rfc3339) if self.base_rfc3339 else _now()
        for unit, count in self._offsets().items():
            moment = _later(moment, unit, count or 0)
        self.base_rfc3339, self.id, self.rfc3339 = _spelled(self.base_rfc3339, base), str(base), str(moment)
        self._show(moment)


@Time.register("time_rotating")
class Rotating(_Dated):
    """A period that leaves state once it is over, and so is made anew. The parts are those of its end."""

    rfc3339: str | None = sdk.argument(
        "The start, if not the time of creation.", computed=True, replace=True, check=_timestamp
    )
    rotation_rfc3339: str | None = sdk.argument("The end of the period.", computed=True, check=_timestamp)
    rotation_years: int | None = sdk.argument("The period in years.", check=at_least_one)
    rotation_months: int | None = sdk.argument("The period in months.", check=at_least_one)
    rotation_days: int | None = sdk.argument("The period in days.", check=at_least_one)
    rotation_hours: int | None = sdk.argument("The period in hours.", check=at_least_one)
    rotation_minutes: int | None = sdk.argument("The period in minutes.", check=at_least_one)
    id: str = sdk.computed("The start of the period.")

    def validate(self) -> None:
        self.require_one_of("rotation_rfc3339", *(f"rotation_{unit}" for unit in _UNITS[:-1]))

    def plan(self, prior: Self | None, config: Self) -> None:
        if prior is None or self == prior:
            return
        moved = self.value_of("rotation_rfc3339") != prior.value_of("rotation_rfc3339")
        if moved and _has_passed(prior.rotation_rfc3339):
            self.require_replace("rotation_rfc3339")
        if moved or self._periods() != prior._periods():
            self.rfc3339 = config.rfc3339 or prior.rfc3339
            self._settle(config.rotation_rfc3339)

    async def create(self) -> None:
        self._settle(self.rotation_rfc3339)

    async def read(self) -> None:
        if _has_passed(self.rotation_rfc3339):
            raise sdk.NotFound

    async def update(self, prior: Self) -> None:
        """The plan has worked everything out."""

    async def import_(self, id: str) -> None:
        form = "START,END or START,YEARS,MONTHS,DAYS,HOURS,MINUTES"
        end = None
        if id.count(",") == 1:
            self.rfc3339, end = (str(_id_timestamp(part, form)) for part in id.split(","))
        else:
            self.rfc3339 = str(self._import_counts("rotation_", _UNITS[:-1], id, form))
        self.triggers = {}
        self._settle(end)

    def _periods(self) -> dict[str, int | None]:
        return {unit: getattr(self, f"rotation_{unit}") for unit in sorted(_UNITS[:-1])}

    def _settle(self, given_end: str | None) -> None:
        start = _timestamp(self.rfc3339) if self.rfc3339 else _now()
        # Periods don't add up: in the plugin, the last in alphabetical order wins.
        ends = [_later(start, unit, count) for unit, count in self._periods().items() if count and count > 0]
        end = _timestamp(given_end) if given_end else ends[-1] if ends else Moment.of(1, 1, 1, 0, 0, 0)
        self.rfc3339, self.id = _spelled(self.rfc3339, start), str(start)
        self.rotation_rfc3339 = _spelled(given_end, end)
        self._show(end)


def _check_pause(text: str) -> None:
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?(ms|s|m|h)", text):
        raise ValueError('it must be a number followed by ms, s, m or h, such as "30s"')


@Time.register("time_sleep")
class Sleep(_Triggered):
    """Makes whatever depends on it wait."""

    create_duration: str | None = sdk.argument("How long its creation takes.", check=_check_pause)
    destroy_duration: str | None = sdk.argument("How long its destruction takes.", check=_check_pause)
    id: str = sdk.computed("The time of its creation.", stable=True)

    def validate(self) -> None:
        self.require_one_of("create_duration", "destroy_duration")

    async def create(self) -> None:
        await self._pause(self.create_duration)
        self.id = str(_now())

    async def update(self, prior: Self) -> None:
        """New durations are only recorded."""

    async def delete(self) -> None:
        await self._pause(self.destroy_duration)

    async def import_(self, id: str) -> None:
        try:
            self.create_duration, self.destroy_duration = (part or None for part in id.split(","))
            _duration(self.create_duration or self.destroy_duration or "")
            _duration(self.destroy_duration or "0")
        except ValueError:
            raise invalid_id("CREATE_DURATION,DESTROY_DURATION, with at least one of them") from None
        self.id, self.triggers = str(_now()), {}

    async def _pause(self, duration: str | None) -> None:
        if duration:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.provider.stopping.wait(), _duration(duration) / _SECOND)
                raise sdk.Error("Sleep interrupted", f"The wait of {duration} was cut short.")

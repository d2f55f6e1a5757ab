"""Range checks for the fields of an algorithm's `Config`."""

from collections.abc import Mapping

from buildworld import SettingError, whole_number


def check_whole(config: object, limits: Mapping[str, tuple[int, int]]) -> None:
    for name, (low, high) in limits.items():
        whole_number(name, getattr(config, name), low, high)


def check_at_most(config: object, limits: Mapping[str, float]) -> None:
    for name, limit in limits.items():
        value = getattr(config, name)
        if not isinstance(value, int | float) or not 0 <= value <= limit:
            raise SettingError(f"{name} must be a number from 0 to {limit}, not {value!r}")


def check_below(config: object, limits: Mapping[str, float]) -> None:
    for name, limit in limits.items():
        value = getattr(config, name)
        if not isinstance(value, int | float) or not 0 <= value < limit:
            raise SettingError(f"{name} must be at least 0 and below {limit}, not {value!r}")

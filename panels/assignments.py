"""Settings as people type them: `ik.gain=10`."""

from collections.abc import Mapping
from contextlib import suppress


def setting_value(text: str) -> float | bool | str:
    """A flag, a number or else a choice. The setting checks that it is of the right kind."""
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text


def spelled_value(value: float | bool | str) -> str:
    """What `setting_value` reads back exactly."""
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


def setting_words(settings: Mapping[str, float | bool | str]) -> list[str]:
    return [f"{name}={spelled_value(value)}" for name, value in settings.items()]

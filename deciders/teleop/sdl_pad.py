"""The gamepad on this machine, through SDL, which gives every make the same layout."""

import os

from motrix_workbench.loop.commands import PAD_BUTTONS, Input, Leave, Pad
from motrix_workbench.loop.frames import Rumble

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
os.environ.setdefault("SDL_JOYSTICK_THREAD", "1")  # Windows finds no pad without it or a window
os.environ["SDL_VIDEODRIVER"] = "dummy"  # its events need a video driver, and we need no window
os.environ["SDL_NO_SIGNAL_HANDLERS"] = "1"  # or it would swallow SIGTERM

import pygame
from pygame._sdl2 import controller

_RUMBLE_MS = 100  # so that it ends by itself if the loop does
_AXES = ("LEFTX", "LEFTY", "RIGHTX", "RIGHTY", "TRIGGERLEFT", "TRIGGERRIGHT")
_SDL_NAMES = {
    **{
        "lb": "leftshoulder",
        "rb": "rightshoulder",
        "left_stick": "leftstick",
        "right_stick": "rightstick",
    },
    **{way: f"dpad_{way}" for way in ("up", "down", "left", "right")},
}
_AXIS_IDS = [getattr(pygame, f"CONTROLLER_AXIS_{axis}") for axis in _AXES]
_BUTTON_IDS = {
    name: getattr(pygame, f"CONTROLLER_BUTTON_{_SDL_NAMES.get(name, name).upper()}")
    for name in PAD_BUTTONS
}


class SdlPads:
    """Make it and poll it on the main thread, as macOS demands."""

    def __init__(self) -> None:
        pygame.display.init()
        controller.init()
        self._open: dict[str, controller.Controller] = {}
        self._scan()

    def poll(self) -> list[Input]:
        if any(event.type == pygame.CONTROLLERDEVICEADDED for event in pygame.event.get()):
            self._scan()
        inputs: list[Input] = []
        for source, pad in list(self._open.items()):
            if not pad.attached():
                del self._open[source]
                inputs.append(Leave(source))
                continue
            axes = tuple(max(pad.get_axis(axis) / 32767, -1.0) for axis in _AXIS_IDS)
            down = frozenset(name for name, button in _BUTTON_IDS.items() if pad.get_button(button))
            inputs.append(Pad(source, axes, down, pad.name))
        return inputs

    def rumble(self, source: str, motors: Rumble) -> None:
        if pad := self._open.get(source):
            pad.rumble(*motors, _RUMBLE_MS)

    def _scan(self) -> None:
        for index in filter(controller.is_controller, range(controller.get_count())):
            pad = controller.Controller(index)
            # SDL numbers each connection anew, so a replugged pad must show neutral again.
            self._open.setdefault(f"pad {pad.as_joystick().get_instance_id() + 1}", pad)

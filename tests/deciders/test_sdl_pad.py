"""A virtual pad inside the real SDL."""

import ctypes

import numpy as np
import psutil
import pytest

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="finds SDL through /proc")

STANDARD = (
    "leftx:a0,lefty:a1,rightx:a2,righty:a3,lefttrigger:a4,righttrigger:a5,"
    "x:b2,dpup:b11,dpdown:b12,dpleft:b13,dpright:b14"
)
# As Linux numbers a PlayStation pad: triggers between the sticks, and square as button 3.
PLAYSTATION = (
    "leftx:a0,lefty:a1,lefttrigger:a2,rightx:a3,righty:a4,righttrigger:a5,"
    "x:b3,dpup:b13,dpdown:b14,dpleft:b11,dpright:b12"
)


RUMBLE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint16, ctypes.c_uint16)


class Description(ctypes.Structure):
    """SDL_VirtualJoystickDesc"""

    _fields_ = (
        ("counts", ctypes.c_uint16 * 8),  # version, type, axes, buttons, and four that stay zero
        ("masks", ctypes.c_uint32 * 2),
        ("before", ctypes.c_void_p * 4),
        ("rumble", RUMBLE),
        ("after", ctypes.c_void_p * 3),
    )


class VirtualPad:
    def __init__(self, layout=STANDARD, **resting):
        path = next(m.path for m in psutil.Process().memory_maps() if "libSDL2-2" in m.path)
        self.sdl = sdl = ctypes.CDLL(path)
        self.motors, self._on_rumble = (0, 0), RUMBLE(self._rumble)
        description = Description(counts=(1, 1, 6, 15), rumble=self._on_rumble)
        self.index = sdl.SDL_JoystickAttachVirtualEx(ctypes.byref(description))
        sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self.stick = ctypes.c_void_p(sdl.SDL_JoystickOpen(self.index))
        sdl.SDL_GameControllerMappingForDeviceIndex.restype = ctypes.c_char_p
        guid = sdl.SDL_GameControllerMappingForDeviceIndex(self.index).split(b",")[0]
        assert sdl.SDL_GameControllerAddMapping(guid + b",Test pad," + layout.encode() + b",") >= 0
        self.layout = dict(entry.split(":") for entry in layout.split(","))
        self.set(**{"righty": 0, "lefttrigger": -1, "righttrigger": -1} | resting)

    def set(self, **controls):
        for name, value in controls.items():
            kind, number = self.layout[name][0], int(self.layout[name][1:])
            if kind == "a":
                self.sdl.SDL_JoystickSetVirtualAxis(self.stick, number, round(32767 * value))
            else:
                self.sdl.SDL_JoystickSetVirtualButton(self.stick, number, value)

    def _rumble(self, _, heavy, light):
        self.motors = heavy / 65535, light / 65535
        return 0

    def unplug(self):
        self.sdl.SDL_JoystickDetachVirtual(self.index)


@pytest.fixture
def plug():
    pads = []
    yield lambda *layout, **resting: pads.append(VirtualPad(*layout, **resting)) or pads[-1]
    if pads:
        pads[-1].unplug()


@pytest.mark.parametrize("layout", [STANDARD, PLAYSTATION], ids=["xbox", "playstation"])
def test_each_control_moves_its_axis_with_the_right_sign(bench, plug, layout):
    run = bench(local_pads=None)
    assert run.run().pad is None
    pad = plug(layout)
    run.run(0.1)
    expected = [("lefty", -1, 0, 1), ("lefty", 1, 0, -1), ("leftx", -1, 1, 1), ("righty", -1, 2, 1)]
    expected += [("rightx", -1, 5, 1), ("dpright", 1, 3, 1), ("dpleft", 1, 3, -1)]
    expected += [("dpup", 1, 4, 1), ("dpdown", 1, 4, -1)]
    for control, value, axis, sign in expected:
        pad.set(**{control: value})
        run.run(0.3)
        speed = sign * np.eye(6)[axis] * (0.25 if axis < 3 else 1)
        np.testing.assert_allclose(run.env.arms[0].truth.ee_twist[0], speed, atol=0.03)
        pad.set(**{control: 0})
    pad.set(x=1)
    assert run.run(0.6).arms[0].grip < 0.05
    pad.set(x=0, lefttrigger=1)
    assert run.run(0.6).arms[0].grip > 0.95


def test_unplugging_stops_the_target_and_replugging_works(bench, plug):
    run = bench(local_pads=None)
    pad = plug()
    run.run(0.1)
    pad.set(lefty=-1, righttrigger=1)
    run.run(0.2)
    pad.unplug()
    run.run(0.04)
    stopped, grip = run.target, run.env.memory["grip_target"]
    pad = plug(lefty=-1)
    assert "Let go" in run.run(0.5).pad.note
    assert (run.target == stopped).all() and run.env.memory["grip_target"] == grip < 0.6
    pad.set(lefty=0)
    run.run(0.04)
    pad.set(lefty=1)
    run.run(0.2)
    assert run.target[0] < stopped[0] - 0.04


def test_it_rumbles_on_contact_and_at_a_limit_only(bench, plug):
    run = bench(local_pads=None, env="sandbox")
    pad = plug()
    run.run(0.1)
    pad.set(righty=1)
    run.run(0.3)
    assert pad.motors == (0, 0)
    run.run(2.5)
    assert pad.motors[0] > 0.7 and pad.motors[1] == 0
    pad.set(righty=0)
    run.run(0.04)
    assert pad.motors == (0, 0)
    pad.set(righty=-0.7, lefty=-0.7)
    assert run.run(4).reason.cause == "out_of_reach"
    assert pad.motors[0] == 0 and pad.motors[1] > 0.5

"""PySpaceMouse and easyhid, above a stand-in for the C library that hands over HID reports."""

import struct
from collections import deque

import numpy as np
import pytest
from easyhid import easyhid

from motrix_workbench.deciders.teleop.plugging import Reopening
from motrix_workbench.deciders.teleop.spacemouse import SpaceMouse
from motrix_workbench.errors import InputError

COMPACT, WIRELESS = 0xC635, 0xC62E  # one reports shift and turn apart, and the other together


class Hidapi:
    def __init__(self):
        self.product, self.allowed, self.reports = None, True, deque()
        self._path = easyhid.ffi.new("char[]", b"stand-in")

    def hid_enumerate(self, vendor, product):
        if self.product is None:
            return easyhid.ffi.NULL
        fields = {"path": self._path, "vendor_id": 0x256F, "product_id": self.product}
        return easyhid.ffi.new("struct hid_device_info *", fields)

    def hid_open_path(self, path):
        return self.allowed

    def hid_read(self, device, buffer, size):
        if self.product is None:
            return -1
        report = self.reports.popleft()[:size] if self.reports else b""
        buffer[0 : len(report)] = report
        return len(report)

    hid_free_enumeration = hid_close = hid_set_nonblocking = lambda *_: None

    def push(self, axes):
        """In HID's axes: x right, y towards the person and z down, and then about those."""
        data = struct.pack("<6h", *(round(350 * axis) for axis in axes))
        apart = [b"\1" + data[:6], b"\2" + data[6:]]
        self.reports += apart if self.product == COMPACT else [b"\1" + data]


@pytest.fixture
def hid(monkeypatch):
    monkeypatch.setattr(easyhid, "hidapi", Hidapi())
    return easyhid.hidapi


@pytest.fixture
def run(bench, hid):
    run = bench()
    run.session.deciders.person.plug("spacemouse", Reopening(SpaceMouse, lambda: run.wall))
    yield run
    run.session.deciders.person.close()


def hold(run, hid, axes, seconds):
    for _ in range(round(seconds / 0.02)):
        hid.push(axes)
        run.run()


@pytest.mark.parametrize("product", [COMPACT, WIRELESS])
def test_the_tool_moves_and_turns_as_the_cap_does(run, hid, product):
    hid.product = product
    run.run(0.1)
    right, near, down = -np.eye(3)[[1, 0, 2]]  # in the world, for a person behind the robot
    expected = [np.r_[0.25 * way, 0, 0, 0] for way in (right, near, down)]
    expected += [np.r_[0, 0, 0, way] for way in (right, near, down)]
    for axes, twist in zip(np.eye(6), expected, strict=True):
        for sign in (1, -1):
            hold(run, hid, sign * axes, 0.3)
            np.testing.assert_allclose(run.env.arms[0].truth.ee_twist[0], sign * twist, atol=0.03)
    hid.push([0.05] * 6)
    hid.reports.append(b"\3\1\0")
    assert run.run(0.6).arms[0].grip < 0.05 and not run.env.arms[0]["target_twist"].any()


def test_plugging_in_pushed_falling_silent_and_unplugging(run, hid):
    away, start = [0, -1, 0, 0, 0, 0], run.target
    assert run.run().warning == "spacemouse: not plugged in"
    hid.product = WIRELESS
    hold(run, hid, away, 1.2)
    assert "let go" in run.frame.warning and (run.target == start).all()
    hold(run, hid, [0] * 6, 0.02)
    hold(run, hid, away, 0.1)
    run.run(0.24)
    stopped = run.target
    assert "sends nothing" in run.run(0.3).warning and (run.target == stopped).all()
    hold(run, hid, away, 0.1)
    hid.product, moved = None, run.target
    assert "not plugged in" in run.run(0.3).warning and (run.target == moved).all()
    assert start[0] < stopped[0] < moved[0]


def test_denied_access_says_how_to_grant_it_and_is_tried_again(run, hid, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    hid.product, hid.allowed = COMPACT, False
    warning = run.run().warning
    assert 'ATTRS{idVendor}=="256f"' in warning and "/etc/udev/rules.d/" in warning
    hid.allowed = True
    assert not run.run(1.1).warning


def test_a_missing_hidapi_is_named(monkeypatch):
    monkeypatch.setattr(easyhid, "hidapi", easyhid.ffi.dlopen(None))  # as easyhid then does
    with pytest.raises(InputError, match="libhidapi-hidraw0"):
        SpaceMouse()

"""Puts envs, deciders and sessions together from the command line's words."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from motrix_workbench import plugins, presets
from motrix_workbench.deciders.switchboard import Switchboard
from motrix_workbench.deciders.teleop import Teleop, TeleopSettings
from motrix_workbench.envs import Env, make
from motrix_workbench.envs.spaces import XYZ
from motrix_workbench.errors import InputError
from motrix_workbench.loop.commands import Input
from motrix_workbench.loop.events import EventLog
from motrix_workbench.loop.session import Session
from motrix_workbench.recording.reader import Recording
from motrix_workbench.recording.verify import rebuild
from motrix_workbench.settings import Settings, Value


def package_folders(pairs: Sequence[str]) -> dict[str, Path]:
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--package takes NAME=DIR, not {bad[0]!r}")
    return {name: Path(folder) for name, _, folder in (pair.partition("=") for pair in pairs)}


def open_env(
    *,
    env: str | None = None,
    robot: str | None = None,
    ee: Sequence[str] = (),
    package: Sequence[str] = (),
    tool_offset: Sequence[float] | None = None,
    controller: Sequence[str] = (),
    seed: int = 0,
    num_envs: int = 1,
) -> Env:
    offset: dict[str, Value] = {
        f"tool.offset.{x}": v for x, v in zip(XYZ, tool_offset or (), strict=False)
    }
    return make(
        env or ("sandbox" if robot else "reach"),
        num_envs,
        controller[0] if controller else "ik",
        seed,
        robot=robot,
        ee=ee,
        packages=package_folders(package),
        settings=offset,
        sense_contacts=num_envs == 1,
    )


def apply_preset(
    preset: presets.Preset, env: Env, settings: Settings, *, skip: tuple[str, ...] = ()
) -> None:
    """A tool offset on the command line wins over the preset's."""
    skip += ("tool.",) * any(env.tool.offset)
    values = {k: v for k, v in preset.settings.items() if not k.startswith(skip)}
    try:
        env.configure(
            {name: values.pop(name) for name in list(values) if name in env.settings.tunables}
        )
        settings.update(values)
    except InputError as error:
        raise InputError(f"{preset.path}: {error}") from None


def open_session(
    *,
    decider: Sequence[str] = (),
    config: Path | None = None,
    record: Path | None = None,
    overwrite: bool = False,
    check_jacobian: str | None = None,
    replay: Path | None = None,
    local_pads: Callable[[], list[Input]] | None = None,
    **options: Any,
) -> Session:
    """`options` are for `open_env`. The default for `local_pads` is SDL's."""
    recording = Recording(replay) if replay else None
    if recording:
        packages = package_folders(options.get("package", ()))
        env = rebuild(
            recording, env=options.get("env"), robot=options.get("robot"), packages=packages
        )
    else:
        env = open_env(**options)
        env.reset()
        # A MotrixLab env opens on its own action, for its policies. A person is better off on ours.
        asked = [*options.get("controller", ()), *([] if decider else ["ik"])]
        if env.controller == "native" and asked[:1] == ["ik"] and "ik" in env.controllers:
            env.set_controller("ik")
    if local_pads is None:
        from motrix_workbench.deciders.teleop.sdl_pad import SdlPads

        local_pads = SdlPads().poll
    events, settings = EventLog(), Settings()
    preset = presets.load(config) if config else None
    pad = preset.pad if preset else {}
    teleop = Teleop(env, settings.add("teleop", TeleopSettings()), pad, local_pads)
    driver = Switchboard(env, teleop, events, settings, decider)
    controllers = [
        *env.controllers,
        *options.get("controller", ()),
        *plugins.installed("controller"),
    ]
    jacobian = plugins.resolve("function", check_jacobian, {}) if check_jacobian else None
    session = Session(
        env,
        driver,
        events,
        settings,
        controllers=list(dict.fromkeys(controllers)),
        jacobian=jacobian,
    )
    if preset:
        apply_preset(preset, env, settings)
        session.run.edited(settings=True)
    driver.start_with(
        decider[0] if decider else "hold" if "teleop" in driver.unavailable else "teleop"
    )
    session.run.decider = driver.name
    if recording:
        session.rewind.replay(recording)
    if record:
        session.recordings.start(record, overwrite=overwrite)
    return session

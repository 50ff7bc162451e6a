"""Puts envs, deciders and sessions together from a run's description."""

from collections.abc import Callable, Mapping
from functools import partial

from motrix_workbench import plugins, presets
from motrix_workbench.deciders import Decider, make_decider
from motrix_workbench.deciders.mirror import SHADOW, LiveArm, Shadow
from motrix_workbench.deciders.mpc.settings import MpcSettings
from motrix_workbench.deciders.switchboard import Switchboard
from motrix_workbench.deciders.teleop import Teleop, TeleopSettings
from motrix_workbench.deciders.teleop.plugging import DeviceProcess
from motrix_workbench.description import RunDescription
from motrix_workbench.diagnostics.jacobian_check import JacobianFile
from motrix_workbench.envs import Env
from motrix_workbench.envs.factory import build
from motrix_workbench.envs.spaces import XYZ
from motrix_workbench.errors import InputError
from motrix_workbench.loop.commands import Input
from motrix_workbench.loop.events import EventLog
from motrix_workbench.loop.mirror import Mirror
from motrix_workbench.loop.session import Session
from motrix_workbench.recording.logs import read_log
from motrix_workbench.recording.logs.recording_log import is_mirrored
from motrix_workbench.recording.reader import Recording
from motrix_workbench.recording.verify import rebuild
from motrix_workbench.settings import Settings, Value


def starting_controller(run: RunDescription) -> str | None:
    """The command line's, or else the last that a preset names. A preset runs no file by itself."""
    if run.follows:
        return None
    if run.controller:
        return run.controller[0]
    for preset in map(presets.load, reversed(run.config)):
        if preset.controller and plugins.source_file(preset.controller):
            raise InputError(
                f"{preset.path} was saved under {preset.controller}, which is code; "
                "name that or another with --controller"
            )
        if preset.controller:
            return preset.controller
    return None


def open_env(run: RunDescription, num_envs: int = 1) -> Env:
    return build(run, num_envs, starting_controller(run) or "ik", sense_contacts=num_envs == 1)


def configure(
    run: RunDescription, env: Env, settings: Settings, *, skip: tuple[str, ...] = ()
) -> None:
    """Apply the presets in turn, and then the flags. `settings` includes the env's."""

    def apply(values: Mapping[str, Value]) -> None:
        of_env = {name: value for name, value in values.items() if name in env.settings.tunables}
        settings.update({name: value for name, value in values.items() if name not in of_env})
        if of_env:
            env.configure(of_env)

    for preset in map(presets.load, run.config):
        try:
            apply({k: v for k, v in preset.settings.items() if not k.startswith(skip)})
        except InputError as error:
            raise InputError(f"{preset.path}: {error}") from None
    offset = zip(XYZ, run.tool_offset or (), strict=False)
    apply({f"tool.offset.{axis}": metres for axis, metres in offset})
    apply(run.settings)


def _open_teleop(
    run: RunDescription,
    env: Env,
    settings: TeleopSettings,
    events: EventLog,
    local_pads: Callable[[], list[Input]] | None,
) -> Teleop:
    pad = {k: v for path in run.config for k, v in presets.load(path).pad.items()}
    if local_pads is None:
        from motrix_workbench.deciders.teleop.sdl_pad import SdlPads

        sdl = SdlPads()
        teleop = Teleop(env, settings, pad, sdl.poll, sdl.rumble)
    else:
        teleop = Teleop(env, settings, pad, local_pads)
    for spec in run.device:
        device = DeviceProcess(spec, events)
        teleop.plug(device.name, device, device.arm)
    return teleop


def _open_mirror(
    run: RunDescription, env: Env, events: EventLog, recording: Recording | None
) -> Mirror | None:
    if run.mirror:
        return Mirror(env, LiveArm(run.mirror, events))
    if recording and is_mirrored(recording):
        return Mirror(env, None)
    return None


def _or_shadow(make: Callable[[str], Decider], env: Env, mirror: Mirror, name: str) -> Decider:
    return Shadow(env, mirror) if name == SHADOW else make(name)


def open_session(
    run: RunDescription, local_pads: Callable[[], list[Input]] | None = None
) -> Session:
    """The default for `local_pads` is SDL's."""
    recording = Recording(run.replay) if run.replay else None
    if recording:
        env = rebuild(recording, run, env=str(run.env))
    else:
        env = open_env(run)
        # A MotrixLab env opens on its own action, for its policies. A person is better off on ours.
        asked = starting_controller(run) or (None if run.decider else "ik")
        if env.controller == "native" and asked == "ik" and "ik" in env.controllers:
            env.set_controller("ik")
    events, settings = EventLog(), Settings()
    teleop = _open_teleop(run, env, settings.add("teleop", TeleopSettings()), events, local_pads)
    make = partial(make_decider, env=env, lockstep=False, mpc=settings.add("mpc", MpcSettings()))
    mirror, extra = _open_mirror(run, env, events, recording), run.decider
    if mirror and run.mirror:
        make, extra = partial(_or_shadow, make, env, mirror), [SHADOW, *extra]
    deciders = Switchboard(env, teleop, events, make, extra)
    controllers = [*env.controllers, *run.controller, *plugins.installed("controller")]
    jacobian = JacobianFile(run.check_jacobian) if run.check_jacobian else None
    session = Session(
        env,
        deciders,
        events,
        settings,
        controllers=list(dict.fromkeys(controllers)),
        jacobian=jacobian,
        mirror=mirror,
    )
    if not run.follows:
        configure(run, env, settings)
        for preset in map(presets.load, run.config):
            for name, place in preset.poses.items():
                session.controls.poses.save(name, place, arm=0)
    if not recording:
        env.reset(seed=env.seed)  # under those settings, as in `bench`
    session.paused = run.episode is not None and not run.follows
    session.run.configure({})
    default = "hold" if "teleop" in deciders.unavailable else "teleop"
    if run.mirror and not (run.decider or run.device or run.follows):
        default = SHADOW
        if "native" in env.controllers and not starting_controller(run):
            session.run.set_controller("native")
    deciders.start_with(run.decider[0] if run.decider and not run.follows else default)
    session.run.decider = deciders.name
    if recording:
        session.controls.replay(recording)
    if run.log:
        session.compare(read_log(run.log, env.scene.robot, run.log_hints))
    if run.record:
        session.recordings.start(run.record, overwrite=run.overwrite)
    return session

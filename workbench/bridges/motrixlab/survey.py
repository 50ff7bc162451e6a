"""What has to be found out about a MotrixLab env before it can be shown and steered."""

from dataclasses import dataclass

import numpy as np

from motrix_workbench.bridges.motrixlab import internals
from motrix_workbench.bridges.motrixlab.actions import TaskSpaceAction
from motrix_workbench.bridges.motrixlab.hosted import Hosted
from motrix_workbench.bridges.motrixlab.responses import Linear, Response, find_responses
from motrix_workbench.engine import msd
from motrix_workbench.envs import ActionSpace
from motrix_workbench.envs.spaces import TWIST
from motrix_workbench.robots.actuators import Actuators
from motrix_workbench.sim.scene import Scene


@dataclass(frozen=True, kw_only=True)
class Survey:
    name: str  # in MotrixLab's registry
    action_space: ActionSpace
    responses: dict[int, Response]  # by actuator; empty unless every arm can be steered
    own_term: str | None  # the name of our twist term, if that is the env's whole action
    obstacle: str | None  # why gizmo and pad cannot drive it
    policy: dict[str, slice]
    value: dict[str, slice]
    rewards: tuple[str, ...]
    metrics: tuple[str, ...]


def own_term(hosted: Hosted) -> str | None:
    (name, term), *others = list(getattr(hosted.env, "action_terms", {}).items()) or [(None, None)]
    ours = isinstance(term, TaskSpaceAction) and term.arm_env.action_space.names[:6] == TWIST
    return name if ours and not others else None


def survey(hosted: Hosted, scene: Scene, *, free_base: bool) -> Survey:
    """`free_base` allows steering an arm that is not fixed to the world."""
    responses: dict[int, Response] = {}
    obstacle, actuators = None, Actuators(scene.robot.world, msd.build(scene.robot.world))
    if term := own_term(hosted):
        space = hosted.env.action_terms[term].arm_env.action_space
    else:
        if not (obstacle := _unfit(scene, actuators, free_base)):
            responses, obstacle = _probe(hosted, scene, actuators)
        space = _action_space(hosted, actuators, responses)
    has_value = "value" in internals.observations(hosted.env)
    return Survey(
        name=hosted.name,
        action_space=space,
        responses=responses,
        own_term=term,
        obstacle=obstacle,
        policy=hosted.observation_slices("policy"),
        value=hosted.observation_slices("value") if has_value else {},
        rewards=hosted.reward_names,
        metrics=hosted.metric_names,
    )


def _unfit(scene: Scene, actuators: Actuators, free_base: bool) -> str | None:
    if not any(actuators.weights):
        return "it has no arm to drive: no actuator moves a joint"
    for chain in scene.chains:
        for joint in chain.arm.joints:
            if actuators.of_joint(joint) is None:
                return f"it has no arm to drive: {joint} has no actuator of its own"
        floating = (body for body in scene.model.bodies if body.floatingbase)
        if not free_base and any(chain.tool_link == k.index for b in floating for k in b.links):
            return "it has no arm on a fixed base; --ee names a limb to drive all the same"
    return None


def _probe(
    hosted: Hosted, scene: Scene, actuators: Actuators
) -> tuple[dict[int, Response], str | None]:
    names = [joint for arm in scene.robot.arms for joint in arm.joints]
    joints = [index for name in names if (index := actuators.of_joint(name)) is not None]
    fingers = [i for chain in scene.chains if chain.arm.gripper for i in chain.grip_actuators]
    responses = find_responses(hosted, actuators, joints, fingers)
    columns: set[int] = set()
    for name, index in zip(names, joints, strict=True):
        if index not in responses or responses[index].column in columns:
            return {}, f"no column of its action is a position, delta or torque for {name} alone"
        columns.add(responses[index].column)
    return responses, None


def _action_space(
    hosted: Hosted, actuators: Actuators, responses: dict[int, Response]
) -> ActionSpace:
    slices = getattr(hosted.env, "action_slices", {"action": slice(0, len(hosted.low))})
    names = [f"{term}_{i}" for term, at in slices.items() for i in range(at.stop - at.start)]
    for index, response in reversed(responses.items()):
        names[response.column] = actuators.names[index]
    meaning = "the env's own"
    for index, response in list(responses.items())[:1]:
        assert isinstance(response, Linear)
        kind = "position" if actuators.stiffness[index] else "drive"
        meaning += (
            f": each joint's change of {kind}" if response.is_delta else f": each joint's {kind}"
        )
    low, high = (end.astype(np.float32) for end in (hosted.low, hosted.high))
    return ActionSpace("joint", meaning, tuple(names), ("",) * len(names), low, high)

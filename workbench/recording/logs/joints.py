"""The joints that a log can hold: those of the robot's arms and grippers."""

from dataclasses import dataclass

from motrix_workbench.robots.robot import Robot
from motrix_workbench.robots.tree import Tree


@dataclass(frozen=True)
class Joint:
    name: str
    hinge: bool
    lower: float
    upper: float
    grip: tuple[float, float] | None = None  # closed and open, if it measures a gripper's opening
    of_arm: bool = True


def joints_of(robot: Robot) -> dict[str, Joint]:
    """By name, the arms' first."""
    tree = Tree(robot.world)
    grippers = [arm.gripper for arm in robot.arms if arm.gripper]
    grips = {gripper.joint: (gripper.closed_pos, gripper.open_pos) for gripper in grippers}
    of_arms = [name for arm in robot.arms for name in arm.joints]
    fingers = [name for gripper in grippers for name in tree.joints_of(gripper.links)]
    return {
        name: Joint(name, tree.is_hinge(name), *tree.limits(name), grips.get(name), name in of_arms)
        for name in (*of_arms, *fingers)
        if not tree.is_ball(name)
    }

"""Two scripted devices that hand the cube of `lift` from one arm to the other."""

import numpy as np
from scipy.spatial.transform import Rotation

from motrix_workbench.deciders.teleop import Reading

UP = np.array([0, 0, 1.0])


class Hand:
    """A tracker with a trigger. It starts at the tool, so its poses are the tool's."""

    def __init__(self, arm):
        self.arm, self.opening = arm, 1.0
        self.pos, self.turn = arm.truth.ee_pos[0], Rotation.from_quat(arm.truth.ee_quat_xyzw[0])
        self.aim = self.pos, self.turn

    def read(self):
        return Reading(pose=np.r_[self.pos, self.turn.as_quat()], opening=self.opening)

    def reach(self, pos, along, across):
        """Aim the point between the fingers, which close `across` in whichever sense is nearer."""
        grasp = self.arm.gripper.grasp
        turns = [
            Rotation.from_matrix(np.c_[np.cross(y, along), y, along])
            * Rotation.from_quat(grasp[3:]).inv()
            for y in (across, -across)
        ]
        turn = min(turns, key=lambda each: (each * self.turn.inv()).magnitude())
        self.aim = pos - turn.apply(np.array(grasp[:3])), turn

    def advance(self, share):
        self.pos = self.pos + share * (self.aim[0] - self.pos)
        self.turn = (
            Rotation.from_rotvec(share * (self.aim[1] * self.turn.inv()).as_rotvec()) * self.turn
        )


def hand_over(run, slant):
    """Drives a `Bench`. Returns the cube's height and its distance from each grasp, in m.

    The giver points `slant` rad below the horizontal, and the taker comes in level.
    """
    env = run.env
    giver, taker = hands = [Hand(arm) for arm in env.arms]
    for index, hand in enumerate(hands):
        run.session.deciders.person.plug("script", hand, index)

    def move(seconds):
        for left in range(round(seconds / env.ctrl_dt), 0, -1):
            for hand in hands:
                hand.advance(1 / left)
            run.run()
        run.run(0.3)

    def cube():
        return env.objects["cube"].pose(env.sim.dof_pos)[0].astype(float)

    move(0.1)
    start, middle = cube(), (giver.pos + taker.pos) / 2
    onward = (taker.pos - giver.pos) * [1, 1, 0]
    onward /= np.linalg.norm(onward)
    side, middle[2] = np.cross(UP, onward), start[2] + 0.2
    faces = Rotation.from_quat(start[3:]).as_matrix().T[:2]
    face = max(faces, key=lambda normal: abs(normal @ side))
    face = face * np.sign(face @ side)

    def slanted(across):
        return np.cos(slant) * np.cross(across, UP) - np.sin(slant) * UP

    giver.reach(start[:3] + 0.08 * UP, slanted(face), face)
    taker.reach(middle + 0.12 * onward, -onward, UP)
    move(2)
    giver.reach(start[:3], slanted(face), face)
    move(1)
    giver.opening = 0
    move(0.4)
    giver.reach(start[:3] + 0.1 * UP, slanted(face), face)
    move(0.6)
    giver.reach(middle, slanted(side), side)
    move(2)
    taker.reach(cube()[:3], -onward, UP)
    move(1.2)
    taker.opening = 0
    move(0.4)
    giver.opening = 1
    move(0.4)
    giver.reach(middle - 0.1 * onward, slanted(side), side)
    taker.reach(middle + 0.08 * onward, -onward, UP)
    move(1)
    return cube()[2] - start[2], *(np.linalg.norm(cube()[:3] - _grasp(arm)) for arm in env.arms)


def _grasp(arm):
    turn = Rotation.from_quat(arm.truth.ee_quat_xyzw[0])
    return arm.truth.ee_pos[0] + turn.apply(np.array(arm.gripper.grasp[:3]))

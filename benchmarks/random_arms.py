"""Seeded MJCF arms, each as MuJoCo reads it and as the workbench simulates it.

    python benchmarks/random_arms.py [--count 500] [--first 0]

Masses, poses, limits and accelerations are compared at random states, with contacts off. A
difference is silent unless the robot's repairs name a change to its physics. Dry friction is
compared as a figure and then switched off: in a single step, the engine's solver finds it only
roughly. `fidelity.py` compares whole motions, with friction.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import mujoco
import numpy as np

from motrix_workbench.robots import cache
from motrix_workbench.robots.load import load_robot
from motrix_workbench.sim.scene import Scene
from motrix_workbench.sim.simulation import Simulation

# The two solvers let equalities give way differently, so here none gives way.
RIGID = [0.9999, 0.9999, 0.001]
# In s. A light, strongly damped joint needs the shorter step for its integrator not to matter,
# and a slow one the longer for rounding not to.
STEPS = (1e-4, 1e-5)
# How the repairs begin that excuse a difference in accelerations. Nothing excuses the others.
EXCUSES = (
    "The engine ignores",
    "Left out actuators'",
    "Switched off actuators",
    "Applied a joint's force limit",
    "Added rotor inertia",
    "Uncoupled",
)
# A concave prism, whose mass depends on how its volume is counted.
ELL = np.array([[0, 0], [2, 0], [2, 1], [1, 1], [1, 3], [0, 3]]) * 0.02
CAP = np.array([[0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 5]])
SIDES = [[[i, (i + 1) % 6, (i + 1) % 6 + 6], [i, (i + 1) % 6 + 6, i + 6]] for i in range(6)]
VERTICES = np.vstack([np.c_[ELL, [z] * 6] for z in (0, 0.03)])
FACES = np.vstack([CAP[:, ::-1], CAP + 6, *SIDES])


def tag(kind, *content, **attributes):
    texts = {
        name.rstrip("_"): value if isinstance(value, str) else " ".join(map(str, np.ravel(value)))
        for name, value in attributes.items()
    }
    stated = " ".join(f'{name}="{text}"' for name, text in texts.items())
    return f"<{kind} {stated}>{''.join(content)}</{kind}>"


class Writer:
    """Writes one arm, which uses a random part of what MJCF can say."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.degrees = self.chance(0.5)
        self.angle = 180 / np.pi if self.degrees else 1.0
        self.joints = []

    def chance(self, share):
        return self.rng.random() < share

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def between(self, low, high, size=None):
        return np.round(self.rng.uniform(low, high, size), 5)

    def some(self, share, **options):
        return {name: value for name, value in options.items() if self.chance(share)}

    def turn(self):
        return self.pick(
            {},
            {"quat": self.between(-1, 1, 4)},
            {"euler": self.between(-2, 2, 3) * self.angle},
            {"axisangle": [*self.between(-1, 1, 3), self.between(-2, 2) * self.angle]},
            {"xyaxes": self.between(-1, 1, 6)},
            {"zaxis": self.between(-1, 1, 3)},
        )

    def place(self, reach=0.05):
        return {"pos": self.between(-reach, reach, 3), **self.turn()}

    def framed(self, text):
        return tag("frame", text, **self.place()) if self.chance(0.15) else text

    def geom(self):
        size, kinds = self.between(0.015, 0.05, 3), ("sphere", "capsule", "cylinder", "box")
        shape = self.pick(
            {"type": self.pick(*kinds, "ellipsoid"), "size": size, **self.place()},
            {"type": self.pick(*kinds[1:3]), "size": size[0], "fromto": self.between(-0.1, 0.1, 6)},
            {"class_": "rod", "size": size[0], **self.place()},
            {"type": self.pick("mesh", "mesh", *kinds), "mesh": "ell", **self.place()},
        )
        weight = self.pick({}, {"mass": self.between(0.2, 2)}, {"density": self.between(500, 3000)})
        shell = self.some(0.1, shellinertia="true") if "mesh" not in shape else {}
        return self.framed(tag("geom", **shape, **weight, **shell))

    def inertial(self):
        moments, mass = self.between(0.004, 0.007, 3), self.between(0.3, 3)
        if self.chance(0.5):
            return tag("inertial", mass=mass, diaginertia=moments, **self.place())
        full = [*moments, *self.between(-1e-4, 1e-4, 3)]
        return tag("inertial", mass=mass, fullinertia=full, pos=self.between(-0.05, 0.05, 3))

    def joint(self):
        self.joints.append(name := f"j{len(self.joints)}")
        slides = self.chance(0.15)
        unit = 0.1 if slides else self.angle
        ends = self.between([-2.5, 1], [-1, 2.5]) * unit
        limits = self.pick({}, {"range": [0, 0]}, {"range": ends, "limited": "false"})
        limits = self.pick(limits, {"range": ends})
        physics = self.some(
            0.25,
            pos=self.between(-0.03, 0.03, 3),
            ref=self.between(-0.5, 0.5) * unit,
            stiffness=self.between(1, 30),
            springref=self.between(-0.5, 0.5) * unit,
            damping=self.between(0.1, 5),
            armature=self.between(0.01, 0.3),
            frictionloss=self.between(0.1, 8),
        )
        physics |= self.some(0.08, actuatorfrcrange=self.between([-9, 1], [-1, 9]))
        physics |= self.some(0.04, springdamper=self.between(0.2, 1, 2))
        kind, axis = "slide" if slides else "hinge", self.between(-1, 1, 3)
        return self.framed(tag("joint", name=name, type=kind, axis=axis, **limits, **physics))

    def body(self, depth, last):
        joints = self.joint() if depth in (0, last) or self.chance(0.85) else ""
        joints += self.joint() if self.chance(0.08) else ""
        mass = self.geom() + self.pick("", self.geom(), self.inertial())
        inner = self.body(depth + 1, last) if depth < last else tag("site", name="tool")
        options = self.some(0.1, childclass="stiff", gravcomp=self.between(0.3, 1))
        body = tag("body", joints, mass, inner, name=f"l{depth}", **self.place(0.2), **options)
        return self.framed(body)

    def actuator(self, **target):
        kp, ends = self.between(5, 200), self.between([-2, 0.5], [-0.5, 2])
        kind, law = self.pick(
            ("motor", {"ctrlrange": [-10, 40]}),
            ("position", {"kp": kp, "kv": self.between(0, 3), "ctrlrange": ends}),
            ("position", {"kp": kp, "dampratio": self.between(0.3, 1)}),
            ("velocity", {"kv": self.between(0.5, 3)}),
            ("general", {"gainprm": kp, "biastype": "affine", "biasprm": [0.5, -kp, -1]}),
            ("general", {"gainprm": 2}),
        )
        law |= self.some(
            0.25, gear=self.pick(-1.5, 0.5, 3), forcerange=self.between([-30, 2], [-2, 30])
        )
        law |= self.some(0.03, armature=0.02, damping=0.3) if "joint" in target else {}
        if self.chance(0.015):
            kind, law = self.pick(
                ("position", {"timeconst": 0.05}),
                ("damper", {"ctrlrange": [0, 2]}),
                ("general", {"gaintype": "affine", "gainprm": [2, 0.5, -0.3]}),
                ("intvelocity", {"actrange": ends}),
            )
        return tag(kind, **target, **law)

    def text(self):
        arm = self.body(0, self.rng.integers(2, 7))
        actuators = [self.actuator(joint=name) for name in self.joints]
        actuators += [self.actuator(joint=name) for name in self.joints if self.chance(0.08)]
        first, second = map(str, self.rng.choice(self.joints, 2, replace=False))
        tendon = equality = ""
        if self.chance(0.2):
            shares = [tag("joint", joint=j, coef=self.between(-1, 1)) for j in (first, second)]
            spring = self.some(
                0.5, stiffness=5, damping=0.5, springlength=self.pick(0.1, [-0.1, 0.2])
            )
            tendon = tag("fixed", *shares, name="cord", **spring)
            actuators.append(self.actuator(tendon="cord"))
        if self.chance(0.15):
            coupled = self.some(0.3, joint2=second)
            equality = tag("joint", joint1=first, polycoef=[0.05, -0.7, 0, 0, 0], **coupled)
        self.rng.shuffle(actuators)
        compiler = {"angle": "degree" if self.degrees else "radian"}
        compiler |= self.some(0.5, eulerseq=self.pick("XYZ", "zyx", "ZxZ"))
        compiler |= self.some(0.08, inertiafromgeom="true", fitaabb="true", boundmass=0.5)
        mesh = self.some(0.5, scale=self.between(0.7, 1.5, 3), refquat=self.between(-1, 1, 4))
        mesh["inertia"] = self.pick("legacy", "exact", "convex", "shell")
        defaults = (
            tag("joint", armature=0.02 if equality or self.chance(0.5) else 0),
            tag("equality", solimp=RIGID),
            tag("general", **self.some(0.2, forcerange=[-15, 25])),
            tag("default", tag("geom", type="capsule", size=[0.01, 0.06]), class_="rod"),
            tag("default", tag("joint", stiffness=4, damping=1, armature=0.05), class_="stiff"),
        )
        options = self.some(0.1, gravity=self.between(-9, 9, 3)) | self.some(0.02, viscosity=2)
        return tag(
            "mujoco",
            tag("compiler", **compiler),
            tag("option", **options),
            tag("default", *defaults),
            tag("asset", tag("mesh", name="ell", vertex=VERTICES, face=FACES, **mesh)),
            tag("worldbody", arm),
            tag("tendon", tendon),
            tag("equality", equality),
            tag("actuator", *actuators),
            tag("keyframe", tag("key", name="home")),
        )


def differences(robot, model, rng, step):
    """The kinds of figure in which the workbench's robot is not MuJoCo's model."""
    options, flags = robot.world.simulate_option, mujoco.mjtDisableBit
    options.disable_contacts = options.disable_frictionloss = True
    model.opt.disableflags |= flags.mjDSBL_CONTACT.value | flags.mjDSBL_FRICTIONLOSS.value
    model.opt.timestep, model.opt.integrator = step, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    scene, count = Scene(robot, step), 4
    sim, bodies = Simulation(scene, count), [model.body(i).name for i in range(1, model.nbody)]
    links = [scene.link_names.index(name) for name in bodies]
    found = set()

    def compare(kind, ours, theirs, tolerance):
        if not np.allclose(ours, theirs, rtol=0, atol=tolerance):
            found.add(kind)

    compare("masses", [scene.model.links[i].mass for i in links], model.body_mass[1:], 1e-5)
    ranges = np.where(model.jnt_limited[:, None], model.jnt_range, [-np.inf, np.inf])
    compare("limits", np.transpose(scene.model.joint_limits), ranges, 1e-6)

    frictions = [joint.get_frictionloss_override(sim.data)[0] for joint in scene.model.joints]
    compare("frictions", np.ravel(frictions), model.dof_frictionloss, 1e-6)

    qpos = rng.uniform(*(0.9 * ranges.clip(-1, 1)).T, (count, model.nq))
    qvel, ctrl = rng.uniform(-1, 1, (count, model.nv)), rng.uniform(-3, 3, (count, model.nu))
    for first, second, (offset, ratio) in zip(
        model.eq_obj1id, model.eq_obj2id, model.eq_data[:, :2], strict=True
    ):  # a state that the robot can be in
        ratio *= second >= 0
        qpos[:, first] = model.qpos0[first] + offset + ratio * (qpos - model.qpos0)[:, second]
        qvel[:, first] = ratio * qvel[:, second]
    sim.configure(off=frozenset())
    sim.set_state(qpos, qvel)
    sim.ctrl[:], poses = 0, sim.link_poses()[:, links]
    sim.ctrl[:, list(scene.native_actuators)] = ctrl
    sim.step()
    for row in range(count):
        data = mujoco.MjData(model)
        data.qpos, data.qvel, data.ctrl = qpos[row], qvel[row], ctrl[row]
        mujoco.mj_step(model, data)
        alike = np.abs((poses[row, :, 3:] * np.roll(data.xquat[1:], -1, axis=1)).sum(axis=1))
        compare("poses", poses[row, :, :3], data.xpos[1:], 1e-5)
        compare("poses", alike, 1, 1e-5)
        ours, theirs = (sim.dof_vel[row] - qvel[row]) / step, (data.qvel - qvel[row]) / step
        compare("accelerations", ours, theirs, 0.01 * np.abs(theirs).max())
    return found


def examine(seed, folder):
    """`agrees`, `listed`, or the kinds of figure that differ in silence."""
    path = Path(folder, f"arm_{seed}.xml")
    path.write_text(Writer(seed).text())
    robot, model = load_robot(path, ["tool"]), mujoco.MjModel.from_xml_path(str(path))
    for step in STEPS:
        if not (found := differences(robot, model, np.random.default_rng(seed), step)):
            return "agrees"
    if found == {"accelerations"} and any(line.startswith(EXCUSES) for line in robot.repairs):
        return "listed"
    return "silent: " + ", ".join(sorted(found))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options, verdicts = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        cache.FOLDER = Path(folder, "cache")
        for seed in range(options.first, options.first + options.count):
            verdict = examine(seed, folder)
            verdicts[verdict.partition(":")[0]] += 1
            if verdict.startswith("silent"):
                print(f"seed {seed}: {verdict}", flush=True)
    print(", ".join(f"{verdicts[kind]} {kind}" for kind in ("agrees", "listed", "silent")))


if __name__ == "__main__":
    main()

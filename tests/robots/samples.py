"""Small robot files for the tests, and ways to run what they load as."""

import numpy as np

from motrix_workbench.envs import make

AXES = ("0 0 1", "0 1 0", "0 1 0", "0 0 1", "0 1 0", "0 0 1")
RISES = (0.1, 0.1, 0.3, 0.2, 0.1, 0.08)
INERTIAL = (
    '<inertial><mass value="{}"/><inertia ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"/>'
    "</inertial>"
)
SOUND = INERTIAL.format(1, 0.004, 0.004, 0.003)
LIMIT = '<limit lower="-2.8" upper="2.8" effort="40" velocity="2"/>'
SLIDERS = "".join(
    f"""<body name="pad_{name}" pos="0 0 0.05" euler="0 0 {turn}">
    <joint name="{name}" type="slide" axis="0 1 0" range="0 0.04"/>
    <geom type="box" size="0.01 0.005 0.03" pos="0 0.005 0.03" mass="0.02"/></body>"""
    for name, turn in (("a", 0), ("b", np.pi))
)
TENDON = """<tendon><fixed name="both"><joint joint="a" coef="0.5"/><joint joint="b" coef="0.5"/>
    </fixed></tendon><equality><joint joint1="a" joint2="b"/></equality>
    <actuator><position tendon="both" kp="1000" kv="20" forcerange="-100 100"/></actuator>"""


def joint(name, parent, child, kind="revolute", xyz="0 0 0", axis="0 0 1", inner=LIMIT):
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
        <origin xyz="{xyz}"/><axis xyz="{axis}"/>{inner}</joint>"""


def shape(kind, geometry, xyz="0 0 0", extra=""):
    return f'<{kind}><origin xyz="{xyz}"/><geometry>{geometry}</geometry>{extra}</{kind}>'


def urdf_arm(extra="", prefix="", joints=6, **links):
    """The links l0 to l6 and joints j1 to j6. A keyword gives the content of that link."""
    parts = [
        f'<link name="{prefix}l{i}">{links.get(f"l{i}", SOUND)}</link>' for i in range(joints + 1)
    ]
    for i in range(joints):
        names = (f"{prefix}j{i + 1}", f"{prefix}l{i}", f"{prefix}l{i + 1}")
        parts.append(joint(*names, xyz=f"0 0 {RISES[i]}", axis=AXES[i]))
    return "\n".join([*parts, extra])


def urdf(extra="", **options):
    return f'<robot name="sample">{urdf_arm(extra, **options)}</robot>'


def urdf_fingers(prefix=""):
    body = INERTIAL.format(0.02, 1e-5, 1e-5, 1e-5)
    limit = '<limit lower="{}" upper="{}" effort="60" velocity="0.2"/>'
    inner = {
        "a": limit.format(0, 0.04),
        "b": limit.format(-0.04, 0) + f'<mimic joint="{prefix}a" multiplier="-1"/>',
    }
    return "".join(
        f'<link name="{prefix}pad_{name}">{body}'
        + shape("collision", '<box size="0.02 0.01 0.06"/>', f"0 {side * 0.005} 0.03")
        + "</link>"
        + joint(
            prefix + name,
            f"{prefix}l6",
            f"{prefix}pad_{name}",
            "prismatic",
            "0 0 0.05",
            "0 1 0",
            inner[name],
        )
        for name, side in (("a", 1), ("b", -1))
    )


def mjcf(tip="", extra="", world="", base="", joint=""):
    """The same arm, with `tip` in its last link, `base` in its first and `joint` in each joint."""
    opening = "".join(
        f"""<body name="l{i + 1}" pos="0 0 {RISES[i]}">
        <joint name="j{i + 1}" axis="{AXES[i]}" range="-2.8 2.8" {joint}/>
        <geom size="0.03" pos="0 0 0.01" mass="1"/>"""
        for i in range(6)
    )
    return f"""<mujoco><compiler angle="radian"/><worldbody>{world}
        <body name="l0">{base}{opening}{tip}{"</body>" * 7}</worldbody>{extra}</mujoco>"""


def said(robot, *words):
    return any(all(word in repair for word in words) for repair in robot.repairs)


def run(env, seconds, twist=(0, 0, 0), grip=0):
    action = np.zeros((1, *env.action_space.shape))
    action[0, :3], action[0, 6:7] = twist, grip
    for _ in range(round(seconds / env.ctrl_dt)):
        state = env.step(action)
    return state.obs.privileged


def position(env, joint):
    return env.sim.dof_pos[0, env.scene.model.get_joint(joint).dof_pos_index]


def move_error(path, controller="ik", **options):
    """How far the tool is from where a 5 cm move should take it."""
    env = make("sandbox", controller=controller, robot=path, **options)
    goal = env.reset().obs.privileged["ee_pos"][0] + [0.03, 0, 0.04]
    run(env, 0.5, (0.06, 0, 0.08))
    return np.linalg.norm(run(env, 0.7)["ee_pos"][0] - goal)

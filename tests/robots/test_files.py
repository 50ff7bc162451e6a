"""Files as people save them, and files that must be refused."""

import sys

import pytest
from robots.samples import SOUND, joint, mjcf, said, shape, urdf

from motrix_workbench.errors import InputError, ModelError
from motrix_workbench.robots import macros
from motrix_workbench.robots.load import load_robot


def declared(text, encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{text}'.encode(encoding)


@pytest.mark.parametrize("sample", [urdf(), mjcf()], ids=["urdf", "mjcf"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: declared(text, "iso-8859-1"),
        lambda text: declared(text, "utf-16"),
        lambda text: declared(text, "gb18030"),
        lambda text: f'\n<?xml version="1.0"?><!-- a -- b -->{text}',
    ],
    ids=["bom", "crlf", "latin-1", "utf-16", "gb18030", "sloppy"],
)
def test_the_way_a_file_is_saved_changes_nothing(write, sample, save):
    text = sample.replace("j3", "épaule")
    clean = load_robot(write(text))
    path = write(save(text), "my robots/bräs.xml")
    content = path.read_bytes()
    robot = load_robot(path)
    assert (robot.sha256, robot.repairs) == (clean.sha256, clean.repairs)
    assert robot.arms[0].joints[2] == "épaule"
    assert path.read_bytes() == content


def test_the_digest_follows_the_physics(write):
    heavier = mjcf().replace('mass="1"', 'mass="2"')
    assert load_robot(write(mjcf())).sha256 != load_robot(write(heavier)).sha256


def test_includes_are_joined_from_any_folder(write, monkeypatch, tmp_path):
    write(mjcf(extra='<include file="more.xml"/>'), "arm/arm.xml")
    write(
        '<mujocoinclude><default><joint damping="0.01"/></default></mujocoinclude>', "arm/more.xml"
    )
    write('<mujoco><default><joint armature="1"/></default><include file="arm/arm.xml"/></mujoco>')
    monkeypatch.chdir(tmp_path / "arm")
    assert load_robot("../robot.xml").arms[0].damping == pytest.approx([0.01] * 6)


LAUGHS = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
MESH = urdf(l3=SOUND + shape("collision", '<mesh filename="part.stl"/>'))
REFUSED = {
    "not valid XML: line 1": "<robot><link></robot>",
    "not valid XML": "",
    "root element is <sdf>": "<sdf/>",
    "no links": "<robot/>",
    "no joint that moves": '<robot><link name="a"/></robot>',
    "declares XML entities": '<!DOCTYPE r [<!ENTITY e "ha">]><robot name="&e;"/>',
    "entity amplification": f'<!DOCTYPE r [<!ENTITY e0 "ha">{LAUGHS}]><robot name="&e9;"/>',
    "in a cycle": '<mujoco><include file="robot.xml"/></mujoco>',
    "'gone.xml', which is not in": '<mujoco><include file="gone.xml"/></mujoco>',
    "limit of 16 MiB": "<robot>" + " " * 2**24 + "</robot>",
    "limit is 1000": "<mujoco><worldbody>" + "<body/>" * 1001 + "</worldbody></mujoco>",
    "1007 links": urdf("".join(f'<link name="x{i}"/>' for i in range(1000))),
    "chain of more than 100": urdf(
        "".join(f'<link name="l{i + 1}"/>' + joint(i, f"l{i}", f"l{i + 1}") for i in range(6, 120))
    ),
    "form a loop": urdf(joint("back", "l6", "l0")),
    "'l9', which does not exist": urdf(joint("j7", "l6", "l9")),
    "3 numbers for xyz": urdf().replace("0 0 0.3", "0 0 0,3"),
    "unknown type 'screw'": urdf().replace("revolute", "screw"),
    "ball joint": mjcf('<body><joint type="ball"/><geom size="0.01"/></body>'),
    "<geom>: unknown default class": mjcf('<geom class="unknown" size="1"/>'),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_in_one_line_with_its_name_and_the_cause(write, cause, capfd):
    with pytest.raises(ModelError, match=cause) as error:
        load_robot(write(REFUSED[cause]))
    assert "robot.xml" in str(error.value) and "\n" not in str(error.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("", "empty"),
        ("?" * 300, "part.stl"),
    ],
)
def test_a_broken_collision_mesh_is_named(write, content, cause):
    write(content, "part.stl")
    with pytest.raises(ModelError, match=cause):
        load_robot(write(MESH))


def test_a_runaway_macro_is_stopped(write, monkeypatch):
    monkeypatch.setattr(macros, "MAX_SECONDS", 1)
    calls = "".join(
        f'<xacro:macro name="m{i + 1}">{f"<xacro:m{i}/>" * 10}</xacro:macro>' for i in range(9)
    )
    text = f"""<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
        <xacro:macro name="m0"><link/></xacro:macro>{calls}<xacro:m9/></robot>"""
    with pytest.raises(ModelError, match="did not finish"):
        load_robot(write(text))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"gone\.urdf does not exist"):
        load_robot(tmp_path / "gone.urdf")


def test_a_menagerie_name_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco_menagerie", None)
    with pytest.raises(InputError, match=r"--extra menagerie"):
        load_robot("panda")


def test_a_menagerie_name_opens_a_local_copy(write, tmp_path, monkeypatch):
    pytest.importorskip("mujoco_menagerie")
    monkeypatch.setenv("MENAGERIE_ROOT", str(tmp_path))
    path = write(mjcf(), "universal_robots_ur5e/scene.xml")
    assert load_robot("ur5e").path == path
    with pytest.raises(InputError, match="MENAGERIE_ROOT"):
        load_robot("panda")
    with pytest.raises(InputError, match="unitree_go1, unitree_go2"):
        load_robot("unitree")


SLOPPY = {
    "unknown material": {"tip": '<geom size="0.01" mass="0" material="gone"/>'},
    "unknown target": {"tip": '<camera mode="targetbody" target="gone"/>'},
    "pos beside fromto": {
        "tip": '<geom type="capsule" size="0.01" mass="0" pos="1 0 0" fromto="0 0 0 0 0 0.1"/>'
    },
    "euler of <site>": {"tip": '<site quat="1 0 0 0" euler="0 0 1" size="0"/>'},
    "ctrllimited without": {"extra": '<actuator><motor joint="j1" ctrllimited="true"/></actuator>'},
    "solver of <option>": {"extra": '<option solver="PGSIMPR"/>'},
    "the <key>": {"extra": '<keyframe><key name="k"/><key name="k"/></keyframe>'},
    "from 7 to 6": {"extra": '<keyframe><key qpos="0 0 0 0 0 0 0"/></keyframe>'},
}


@pytest.mark.parametrize("notice", SLOPPY)
def test_what_only_mujoco_refuses_opens_with_a_notice(write, notice):
    robot = load_robot(write(mjcf(world='<geom type="plane" size="1 1"/>', **SLOPPY[notice])))
    assert said(robot, notice) and len(robot.arms[0].joints) == 6


def test_an_arm_may_have_one_joint(write):
    assert load_robot(write(urdf(joints=1))).arms[0].joints == ("j1",)

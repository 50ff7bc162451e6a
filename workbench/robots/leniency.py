"""What MuJoCo refuses, the engine's own reader lets pass, and a simulation can do without."""

import re

import mujoco
import numpy as np
from lxml import etree

from motrix_workbench.robots.document import Element, remove
from motrix_workbench.robots.repairs import Repairs

_IGNORED = "Ignored what is not valid MJCF"
_DISPENSABLE = {"texture", "layer", "light", "camera", "key", "numeric", "text", "tuple", "plugin"}
_ORIENTATIONS = ("quat", "euler", "axisangle", "xyaxes", "zaxis")
_UNLIMITED = mujoco.mjtLimited.mjLIMITED_FALSE


def mend_markup(root: Element, element: Element, error: str, repairs: Repairs) -> bool:
    """Take out what a parser's message is about. Returns whether anything could be."""
    tag, section = str(element.tag), _section(element)
    alike = [each for each in root.iter(tag) if _section(each) == section]
    if "unrecognized element" in error:
        for each in alike:
            remove(each)
        repairs.add(_IGNORED, f"<{tag}>")
    elif names := _attributes_to_blame(element, error):
        for each in alike if "unrecognized" in error else [element]:
            for name in names:
                each.attrib.pop(name, "")
        etree.cleanup_namespaces(root)
        repairs.add(_IGNORED, *(f"{name} of <{tag}>" for name in names))
    elif tag in _DISPENSABLE or section == "visual" or "repeated default class" in error:
        remove(element)
        repairs.add(_IGNORED, f"the <{tag}> of line {element.sourceline}")
    else:
        return False
    return True


def _section(element: Element) -> str:
    parent = element.getparent()
    return "" if parent is None else str(parent.tag)


def _attributes_to_blame(element: Element, error: str) -> list[str]:
    stated = dict(element.items())
    if found := re.search(r"unrecognized attribute: '(.*)'", error):
        return [name for name in stated if name == found[1] or name.startswith("{")]
    if (found := re.search(r"invalid keyword: '(.*)'", error)) and element.tag == "option":
        return [name for name, value in stated.items() if value == found[1]]
    if "multiple orientation" in error:
        return [name for name in _ORIENTATIONS if name in stated][1:]
    return ["class"] if "top-level default class" in error and "class" in stated else []


def mend_spec(spec: mujoco.MjSpec, repairs: Repairs) -> None:
    materials = {"", *(material.name for material in spec.materials)}
    for shape in (*spec.geoms, *spec.sites):
        if shape.material not in materials:
            repairs.add(_IGNORED, f"the unknown material {shape.material}")
            shape.material = ""
    for site in spec.sites:
        site.size = np.where(site.size > 0, site.size, 0.005)
    for geom in spec.geoms:
        if geom.type == mujoco.mjtGeom.mjGEOM_PLANE and geom.size[2] <= 0:
            geom.size[2] = 1  # only the spacing of a drawn grid
        if geom.pos.any() and not np.isnan(geom.fromto[0]):
            repairs.add(_IGNORED, f"pos beside fromto in {geom.parent.name}")
            geom.pos = np.zeros(3)
    for aimed in (*spec.cameras, *spec.lights):
        if aimed.targetbody and spec.body(aimed.targetbody) is None:
            repairs.add(_IGNORED, f"the unknown target {aimed.targetbody}")
            aimed.targetbody, aimed.mode = "", mujoco.mjtCamLight.mjCAMLIGHT_FIXED
    for body in spec.bodies:
        body.compiler.autolimits = True
        if body.mocap and (body.joints or body.parent.name != "world"):
            repairs.add(_IGNORED, f"mocap of {body.name}")
            body.mocap = False
    for actuator in spec.actuators:
        on_joint = actuator.trntype == mujoco.mjtTrn.mjTRN_JOINT
        if on_joint and spec.joint(actuator.target) is None:
            repairs.add(_IGNORED, f"the actuator of the unknown joint {actuator.target}")
            spec.delete(actuator)
    ranges = [(joint, "limited", "range") for joint in spec.joints]
    ranges += [(a, f"{x}limited", f"{x}range") for a in spec.actuators for x in ("ctrl", "force")]
    for part, switch, ends in ranges:
        if getattr(part, switch) == mujoco.mjtLimited.mjLIMITED_TRUE and not any(
            getattr(part, ends)
        ):
            repairs.add(_IGNORED, f"{switch} without a {ends} in {part.name or 'an actuator'}")
            setattr(part, switch, _UNLIMITED)
    for unused in spec.tuples:  # they may name sensors, which are left out
        spec.delete(unused)


def shorten_keys(spec: mujoco.MjSpec, error: str, repairs: Repairs) -> bool:
    """If a compiler's message is about a keyframe that is too long."""
    if not (found := re.search(r"keyframe .*invalid (\w+) size, expected \D*(\d+)", error)):
        return False
    part, size = found[1], int(found[2])
    too_long = [key for key in spec.keys if len(getattr(key, part)) > size]
    for key in too_long:
        before = list(getattr(key, part))
        setattr(key, part, before[:size])
        what = "Cut keyframes that are too long"
        repairs.change(what, f"{part} of {key.name}", len(before), size)
    return bool(too_long)

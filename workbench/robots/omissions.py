"""What a compiled model states and the engine does not simulate."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.robots.repairs import Repairs

MOST_CONDIM = 4  # with rolling friction, the engine's solver does not converge
_IGNORES = "The engine ignores"
# Options that change a motion, with the values at which the engine agrees.
_OPTIONS = {"impratio": 1, "noslip_iterations": 0, "density": 0, "viscosity": 0}


def list_omissions(model: mujoco.MjModel, repairs: Repairs) -> None:
    def ignored(what: str, part: Callable[[int], Any], which: Array) -> None:
        for index in np.flatnonzero(which):
            repairs.add(f"{_IGNORES} {what}", part(index).name or f"number {index}")

    options = model.opt
    for name, neutral in _OPTIONS.items():
        if (value := getattr(options, name)) != neutral:
            repairs.change(f"{_IGNORES} options", name, value, neutral)
    if options.cone == mujoco.mjtCone.mjCONE_ELLIPTIC:
        repairs.add(f"{_IGNORES} options", "cone")
    if options.integrator == mujoco.mjtIntegrator.mjINT_RK4:
        repairs.add(f"{_IGNORES} options", "integrator")
    if options.disableflags & mujoco.mjtDisableBit.mjDSBL_FILTERPARENT.value:
        repairs.add(f"{_IGNORES} options", "filterparent")
    if options.timestep != 0.002:
        repairs.add(f"The file's time step of {options.timestep:g} s gives way to sim_dt")
    if model.nflex or model.nplugin:
        repairs.add(f"{_IGNORES} deformable bodies and plugins")

    dofs, free = model.jnt_dofadr, model.jnt_type == mujoco.mjtJoint.mjJNT_FREE.value
    curved = model.jnt_stiffnesspoly.any(axis=1) | model.dof_dampingpoly[dofs].any(axis=1)
    yields = model.jnt_plasticadr >= 0
    ignored("the nonlinear part of springs and damping", model.joint, curved | yields)
    passive = (model.dof_damping[dofs] > 0) | (model.jnt_stiffness > 0)
    ignored("springs and damping of free joints", model.joint, free & passive)
    limited = model.jnt_actgravcomp & model.jnt_actfrclimited
    ignored("the force limit on gravity compensation", model.joint, limited)

    spatial = model.wrap_type[model.tendon_adr] != mujoco.mjtWrap.mjWRAP_JOINT.value
    ignored("spatial tendons", model.tendon, spatial)
    curved = model.tendon_stiffnesspoly.any(axis=1) | model.tendon_dampingpoly.any(axis=1)
    ignored("the nonlinear part of springs and damping", model.tendon, curved)
    slack = np.ptp(model.tendon_lengthspring, axis=1) * model.tendon_stiffness
    ignored("tendon springs that have a dead band", model.tendon, slack)
    ignored("the armature of tendons", model.tendon, model.tendon_armature)
    ignored("the margin of tendons", model.tendon, model.tendon_margin)
    on_tendon = model.actuator_trntype == mujoco.mjtTrn.mjTRN_TENDON.value
    rotor = (model.actuator_armature > 0) | (model.actuator_damping > 0)
    unknown = (on_tendon & rotor) | model.actuator_dampingpoly.any(axis=1)
    ignored("the damping and armature of actuators", model.actuator, unknown)

    varies = (
        model.actuator_gaintype == mujoco.mjtGain.mjGAIN_AFFINE.value
    ) & model.actuator_gainprm[:, 1:3].any(axis=1)
    ignored("how a gain varies with length and speed", model.actuator, varies)

    others = model.eq_type > mujoco.mjtEq.mjEQ_JOINT.value
    ignored("equalities of tendons and deformable bodies", model.eq, others & model.eq_active0)
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    rolling = np.concatenate([model.geom_condim[solid], model.pair_dim]) > MOST_CONDIM
    if rolling.any():
        what = "The engine cannot solve rolling friction"
        repairs.change(what, f"the condim of {rolling.sum()} shapes", 6, MOST_CONDIM)
    sticky = (model.geom_adhesion > 0) | model.geom_surfacevel.any(axis=1)
    ignored("the adhesion and surface velocity of geoms", model.geom, sticky)

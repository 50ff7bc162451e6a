"""MJCF's `solref` and `solimp`, which say how soft a constraint is, in the engine's terms."""

from motrix_workbench.controllers.arrays import Array
from motrix_workbench.engine import msd


def spring(stiffness: float, damping: float) -> msd.StiffnessDamping:
    result = msd.StiffnessDamping()
    result.k, result.d = stiffness, damping
    return result


def soft_spring(solref: Array, solimp: Array) -> msd.ImpedanceSpring:
    result, curve = msd.ImpedanceSpring(), msd.Impedance()
    time, ratio = solref
    direct = time <= 0  # then the two are a stiffness and a damping, negated
    result.spring = spring(-time, -ratio) if direct else spring(1 / (time * ratio) ** 2, 2 / time)
    curve.d0, curve.dmax, curve.width, curve.middle, curve.power = solimp
    result.impedance = curve
    return result


def soft_contact(solref: Array, solimp: Array) -> msd.ConstraintForceModel:
    return msd.ConstraintForceModel.impedance(soft_spring(solref, solimp))


def soft_friction(solref: Array, solimp: Array) -> "msd.ImpedanceDamping":
    result = msd.Joint().friction_damping  # the engine does not export its class
    result.damping, result.impedance = soft_spring(solref, solimp).spring.d, solimp[0]
    return result

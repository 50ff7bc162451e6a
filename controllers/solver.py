"""Joint velocities for the tools' twists, within every constraint. IK and OSC both rest on this."""

import numpy as np

from motrix_workbench.controllers.arrays import (
    Array,
    add_to_diagonal,
    envs_with,
    identity,
    inverse,
    laid_out,
    matvec,
    rows_of,
    symmetric_product,
    times_constant,
    vecdot,
    vecmat,
)
from motrix_workbench.controllers.command import Limit, Status
from motrix_workbench.controllers.constraints import (
    Constraint,
    JointPosition,
    JointSpeed,
    Singularity,
)
from motrix_workbench.controllers.constraints.stack import Given, Stack, breaking
from motrix_workbench.controllers.objectives import Bend, Objective, Posture, Tools
from motrix_workbench.controllers.problem import Gains, Problem, SolverSettings, approach_rate
from motrix_workbench.controllers.state import ArmLimits
from motrix_workbench.controllers.tunable import Derived
from motrix_workbench.controllers.yielding import constrain, deflect

_MIN_DAMPING = 2e-3  # keeps a rank-deficient system solvable in float32
_MIN_DAMPING_SQUARED = np.array(_MIN_DAMPING**2, np.float32)
_CURVATURE = 3.0  # about the most that a column of the Jacobian turns for a radian, over all joints
_NO_ENVS = np.zeros(0, int)


class Solver:
    """The joint velocity that serves the objectives best, among those that the constraints allow.

    While nothing binds, that is damped least squares, q̇ = q̇₀ + Jᵀ (J Jᵀ + λ² I)⁻¹ (v − J q̇₀),
    where q̇₀ is for spare joints and λ is next to zero until a singularity is near. Otherwise it
    is the allowed velocity nearest to that: spare joints take over, then the tool slides along
    the constraints that let it, and slows down for the others.

    Args:
        limits: Of the n joints.
        dt: The control step, in s.
        settings: Each may be a number, or an array with a value for each env.

    Attributes:
        objectives, constraints: Lists to add to or take from. `Tools` stays first.
    """

    def __init__(self, limits: ArmLimits, dt: float, settings: SolverSettings | None = None):
        self.limits, self.settings = limits, settings or SolverSettings()
        self.objectives: list[Objective] = [Tools(), Posture()]
        self.constraints: list[Constraint] = [
            JointSpeed(limits),
            JointPosition(limits.lower, limits.upper),
        ]
        if limits.serial:
            self.objectives.append(Bend())
            self.constraints.append(Singularity(limits))
        # With hardly a margin to brake in, a weak motor has to begin sooner.
        self._to_the_ends = JointPosition(limits.lower, limits.upper, unused=5e-4, pace=0.5)
        self._dt, self._approach = dt, approach_rate(dt)
        self._gains: Derived[SolverSettings, Gains] = Derived(
            lambda settings: Gains(settings, limits)
        )

    @property
    def gains(self) -> Gains:
        return self._gains(self.settings)

    def solve(
        self, joint_pos: Array, jacobian: Array, twist: Array, posture: Array
    ) -> tuple[Array, Status]:
        """Returns the joint velocity, (batch, n), and what limited it.

        Args:
            joint_pos: (batch, n).
            jacobian: (batch, 6 × tools, n).
            twist: (batch, 6 × tools), in m/s and rad/s.
            posture: (batch, n), where spare joints should rest.
        """
        problem = self._problem(joint_pos, jacobian, twist, posture)
        status = Status.free(len(joint_pos), _MIN_DAMPING)
        problem.wanted = wanted = _least_squares(self.objectives, problem, status)
        velocity = wanted.copy()  # in C order, which is the only one that engines take
        given = [(constraint, constraint.rows(problem)) for constraint in self.constraints]
        if (envs := breaking(given, wanted)) is not None:
            velocity[envs] = constrain(problem, Stack(given, envs, wanted.shape[1]), status)
        return velocity, status

    def restrain(self, joint_pos: Array, jacobian: Array, velocity: Array) -> tuple[Array, Status]:
        """The allowed velocity nearest to one that is asked of the joints themselves, (batch, n).

        Singularities do not matter to it, and a joint may go all but to the end of its range.
        """
        problem = self._problem(joint_pos, jacobian, matvec(jacobian, velocity), joint_pos)
        status, ends = Status.free(len(joint_pos)), self._to_the_ends.rows(problem)
        velocity = np.clip(velocity, ends.low, ends.high).astype(np.float32, order="C")
        load = np.abs(velocity) / self.limits.speed
        if len(fast := envs_with(load > 1)):
            velocity[fast] /= load[fast].max(axis=1, keepdims=True) * (1 + 1e-6)
            status.report(fast, Limit.JOINT_SPEED, load[fast].argmax(axis=1))
        problem.wanted, given = velocity, Given([(self._to_the_ends, ends)])
        for constraint in self.constraints:
            if constraint.limit not in (Limit.JOINT_POSITION, Limit.SINGULARITY):
                given.append((constraint, constraint.rows(problem)))
        if (envs := breaking(given, velocity)) is not None:
            velocity[envs] = deflect(problem, Stack(given, envs, velocity.shape[1]), status)
        return velocity, status

    def _problem(self, *arrays: Array) -> Problem:
        joint_pos, jacobian, twist, posture = map(laid_out, arrays)
        return Problem(
            self.limits, self.gains, self._dt, self._approach, joint_pos, jacobian, twist, posture
        )


def _least_squares(objectives: list[Objective], problem: Problem, status: Status) -> Array:
    rows = [part for objective in objectives if (part := objective.rows(problem))]
    J, task = rows[0]
    if len(rows) > 1:
        J, task = (laid_out(np.concatenate(parts, axis=1)) for parts in zip(*rows, strict=True))
    gains, tools = problem.gains, slice(problem.twist.shape[1])
    weighted = J if gains.all_light else J * gains.lightness[:, None]
    system = _damped_gram(weighted)
    if gains.all_firm and gains.all_light and len(rows) == 1:
        solver = problem.firm_inverse = inverse(system)
    else:
        counted = weighted[:, tools] * gains.lightness[:, None]
        firm = system[:, tools, tools] if gains.all_light else _damped_gram(counted)
        problem.firm_inverse = _firm_inverse(firm, gains)
        _damp_yielding_axes(system[:, tools, tools], problem)
        solver = inverse(system)

    spread = times_constant(problem.firm_inverse.diagonal(0, 1, 2), gains.by_tool)
    problem.dexterity = np.reciprocal(np.sqrt(np.abs(spread)))
    problem.damped = _NO_ENVS
    if np.count_nonzero(deep := problem.dexterity < gains.onset):
        problem.damped = envs = envs_with(deep)
        damping = _damping(problem, rows_of(task, envs))
        solver = solver.copy(order="K")
        solver[envs] = np.linalg.inv(
            rows_of(system, envs) + damping[..., None] * identity(task.shape[1])
        )
        status.damping[envs] = np.sqrt(damping[:, 0] + _MIN_DAMPING**2)
        status.report(envs, Limit.SINGULARITY)

    parts = [x for objective in objectives if (x := objective.spare(problem)) is not None]
    spare = sum(parts[1:], parts[0]) if parts else np.zeros_like(problem.joint_pos)
    if not gains.all_light:
        spare, weighted = spare * gains.lightness**2, weighted * gains.lightness[:, None]
    return spare + vecmat(matvec(solver, task - matvec(J, spare)), weighted)


def _damped_gram(J: Array) -> Array:
    system = symmetric_product(J, J.mT)
    add_to_diagonal(system, _MIN_DAMPING_SQUARED)
    return system


def _firm_inverse(system: Array, gains: Gains) -> Array:
    firm = system * gains.firm[:, None] * gains.firm[..., None]
    add_to_diagonal(firm, 1e9 * gains.yielding)  # so that these rows do not count
    return inverse(firm)


def _damp_yielding_axes(system: Array, problem: Problem) -> None:
    """Such an axis may be far off for good, and an undamped step for it would overshoot."""
    gains = problem.gains
    asked = problem.twist * (gains.yielding * np.sign(gains.scale))
    step = problem.dt * np.sqrt(vecdot(asked, asked))[:, None]
    add_to_diagonal(system, _CURVATURE * step * (gains.yielding * gains.scale**2))


def _damping(problem: Problem, task: Array) -> Array:
    """λ², for the envs that are near a singularity."""
    gains, envs = problem.gains, problem.damped
    least = rows_of(problem.dexterity, envs).min(axis=1, keepdims=True)
    depth = 1 - (least / rows_of(gains.onset, envs)) ** 2
    # It also grows with the step: a linear model is wrong for a long step near a fold.
    step = 0.5 * problem.dt * np.linalg.norm(task, axis=1, keepdims=True)
    return (rows_of(gains.max_damping, envs) ** 2 + step) * depth

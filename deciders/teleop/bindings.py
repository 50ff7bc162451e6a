"""What each key and each control of a pad does. All help is generated from these tables."""

from motrix_workbench.controllers.tunable import AXES
from motrix_workbench.errors import unknown
from motrix_workbench.loop.commands import ACTIONS, PAD_AXES, PAD_BUTTONS

KEYS = {
    **{"w": "+x", "s": "-x", "a": "+y", "d": "-y", "q": "+z", "e": "-z"},
    **{"z": "+rx", "x": "-rx", "t": "+ry", "g": "-ry", "c": "+rz", "v": "-rz"},
    "k": "toggle_grip",
    "0": "toggle_clutch",
}

# A stick is bound by its positive direction, which is right or down.
PAD = {
    "left_y": "-x",
    "left_x": "-y",
    "right_y": "-z",
    "right_x": "-rz",
    "left": "-rx",
    "right": "+rx",
    "up": "+ry",
    "down": "-ry",
    "lt": "+grip",
    "rt": "-grip",
    "x": "toggle_grip",
    "lb": "precision",
    "rb": "takeover",
    "y": "decider",
    "b": "controller",
    "a": "success",
    "back": "discard",
    "start": "pause",
    "left_stick": "frame",
    "right_stick": "record",
}

# Function: its column in the action, and its sign.
MOTIONS = {
    f"{sign}{axis}": (column, value)
    for column, axis in enumerate((*AXES, "grip"))
    for sign, value in (("+", 1), ("-", -1))
}

MEANINGS = {
    **{
        name: f"turn about {name.replace('r', '')}" if column > 2 else f"move along {name}"
        for name, (column, _) in MOTIONS.items()
    },
    "+grip": "open the gripper",
    "-grip": "close the gripper",
    "toggle_grip": "open or close the gripper",
    "precision": "hold for slow, fine motion",
    "takeover": "hold to take over from a policy or planner",
    "clutch": "hold to move a leader arm or a tracker without the robot",
    "toggle_clutch": "disengage or engage leader arms and trackers",
    "none": "nothing",
    **{name: action.hint[0].lower() + action.hint[1:] for name, action in ACTIONS.items()},
}

BUTTONS = tuple(name for name in MEANINGS if name not in (*MOTIONS, "none"))

CONTROL_NAMES = {
    **{button: button.upper() for button in PAD_BUTTONS},
    **{"left_x": "Left stick left", "left_y": "Left stick up"},
    **{"right_x": "Right stick left", "right_y": "Right stick up"},
    **{way: f"D-pad {way}" for way in ("up", "down", "left", "right")},
    **{"a": "A (cross)", "b": "B (circle)", "x": "X (square)", "y": "Y (triangle)"},
    **{"lb": "LB (L1)", "rb": "RB (R1)", "lt": "LT (L2)", "rt": "RT (R2)"},
    **{"left_stick": "Left stick click", "right_stick": "Right stick click"},
    **{"back": "Back (share)", "start": "Start (options)"},
}


def pad_bindings(changes: dict[str, str], arms: int = 1) -> dict[str, str]:
    """Every button is in use, so with several arms the next one takes the controller's."""
    for control, function in changes.items():
        if control not in PAD:
            raise unknown("pad control", control, PAD)
        valid = [*MOTIONS, "none"] if control in PAD_AXES else list(MEANINGS)
        if function not in valid:
            raise unknown(f"function for the pad's {control}", function, valid)
    return PAD | ({"b": "next_arm"} if arms > 1 else {}) | changes


def pad_help(bindings: dict[str, str]) -> dict[str, str]:
    """Sticks are described by up and left, as people think of them."""
    opposite = str.maketrans("+-", "-+")
    return {
        CONTROL_NAMES[control]: MEANINGS[
            function.translate(opposite) if control in PAD_AXES[:4] else function
        ]
        for control, function in bindings.items()
    }

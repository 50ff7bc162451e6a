"""Our robot, its scene and the trained policies."""

from pathlib import Path

FOLDER = Path(__file__).parent
ROBOT = FOLDER / "arm.xml"
SHELF = FOLDER / "shelf.xml"
SO_LEADER = FOLDER / "so_leader.xml"
WOOD = FOLDER / "wood.jpg"  # it tiles

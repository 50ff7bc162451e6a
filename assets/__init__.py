"""Our robot, its scene and the trained policies."""

from pathlib import Path

FOLDER = Path(__file__).parent
ROBOT = FOLDER / "arm.xml"
SHELF = FOLDER / "shelf.xml"
WOOD = FOLDER / "wood.jpg"  # it tiles

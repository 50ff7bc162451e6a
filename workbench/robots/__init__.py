"""From a model file to a `Robot`, which describes it. `load.py` shows the steps in order."""

"""Policies that answer with several actions at once, and are too slow to run on the loop."""

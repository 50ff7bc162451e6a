"""Finds the joint physics, delay and payload with which a model follows logs of a real arm."""

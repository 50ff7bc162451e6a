"""Deciders turn observations into actions: a person, a policy, a planner, a file."""

"""Teleop and visual debugging workbench for robot arms on MotrixSim."""

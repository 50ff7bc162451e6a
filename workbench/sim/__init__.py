"""A robot in the engine: batches of worlds, and kinematics at any state."""

"""The one boundary to motrixsim."""

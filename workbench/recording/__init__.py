"""Recordings in MCAP: writing, reading, verifying and exporting."""

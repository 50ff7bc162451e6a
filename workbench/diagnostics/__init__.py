"""Figures that explain an arm, each computed once and only while someone looks at it."""

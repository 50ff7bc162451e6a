"""The real-time loop: typed commands go in, immutable frames come out, and it knows no panel."""

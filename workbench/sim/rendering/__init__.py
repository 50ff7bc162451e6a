"""Pictures from shapes and link poses, on the CPU. Nothing here imports an engine."""

from motrix_workbench.envs.task import Task


class Sandbox(Task):
    """Move freely: no goal and no time limit."""

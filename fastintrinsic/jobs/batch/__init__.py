"""Many files at once, on this machine's cores or on any executor.

`naming` finds the inputs, `run` makes a `Task` of each, `dispatch` hands the tasks to workers, and a task's
`Product` computes and writes its files. Pictures that depend on each other, a `photo_set` or `udim` tiles, are each
surveyed first.
"""

from fastintrinsic.jobs.batch.run import Outcome, decompose_files, delight_files

__all__ = ["Outcome", "decompose_files", "delight_files"]

"""The engine never frees a `SceneData`, so a scene uses each one again."""

import weakref

import numpy as np

from motrix_workbench.engine import mx


class WorldPool:
    def __init__(self, model: mx.SceneModel):
        self._model, self._spare = model, list[mx.SceneData]()

    def lend(self, count: int, borrower: object) -> tuple[mx.SceneData, weakref.finalize]:
        """That many worlds, in any state, for as long as the borrower lives.

        Detach the loan to keep them from coming back.
        """
        self._spare.sort(key=lambda data: data.shape)
        sizes = [data.shape[0] for data in self._spare]
        if (fitting := int(np.searchsorted(sizes, count))) < len(sizes):
            data = self._spare.pop(fitting)
        else:  # doubling bounds what a slowly growing batch leaves behind
            data = mx.SceneData(self._model, batch=[max(count, 2 * max(sizes, default=0))])
        loan = weakref.finalize(borrower, self._spare.append, data)
        return data if data.shape[0] == count else data[np.arange(data.shape[0]) < count], loan

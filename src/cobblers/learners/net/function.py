"""Fitted nets, as a function of an encoder's inputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cobblers.base.caches import FieldsOnly
from cobblers.base.threads import slices
from cobblers.kernels.layout import Floats
from cobblers.kernels.net.forward import predict_outputs
from cobblers.kernels.net.layout import NetArrays
from cobblers.kernels.net.products import TILE_ROWS
from cobblers.kernels.net.vectors import Floats32x2D
from cobblers.learners.net.shape import NetShape, zeros32

_BATCH_ROWS = 64
_ROWS_PER_CALL = 2**14


def outputs(shape: NetShape, net: NetArrays, table: Floats32x2D) -> Floats32x2D:
    """[row, output]. A row's outputs do not depend on the other rows."""
    out = np.empty((len(table), shape.sizes[-1]), np.float32)
    batch = shape.batch(TILE_ROWS if len(table) <= TILE_ROWS else _BATCH_ROWS)
    for part in slices(len(table), _ROWS_PER_CALL):
        predict_outputs(net, table[part], batch, out[part])
    return out


@dataclass(frozen=True, eq=False)
class NetFunction(FieldsOnly):
    """The scores are `offset` plus `factor` times the summed outputs, from `low` to `high`."""

    shape: NetShape
    parameters: Floats32x2D  # [net, parameter], without padding
    factor: float
    offset: float
    low: float
    high: float
    n_epochs: int  # of all the nets together

    @cached_property
    def nets(self) -> list[NetArrays]:
        nets = [self.shape.arrays(zeros32(self.shape.n_padded)) for _ in self.parameters]
        for net, parameters in zip(nets, self.parameters, strict=True):
            net.parameters[self.shape.unpadded] = parameters
        return nets

    def scores(self, inputs: Floats) -> Floats:
        table = np.ascontiguousarray(inputs, np.float32)
        scores = np.full((len(table), self.shape.sizes[-1]), self.offset)
        for net in self.nets:
            scores += self.factor * outputs(self.shape, net, table).astype(np.float64)
        return scores.clip(self.low, self.high, out=scores)

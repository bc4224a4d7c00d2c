"""The arrays that describe a net and its training."""

from typing import Annotated, NamedTuple, TypeAlias

from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import Floats, Ints, Records, Stream, record_dtype
from cobblers.kernels.net.vectors import Floats32, Floats32x2D

ACTIVATIONS = ("silu", "relu", "tanh", "logistic")
SILU, RELU, TANH, LOGISTIC = range(4)


class Layer:
    """Layer 0 scales each input by itself, and has one row of weights. The last has the outputs."""

    size: int  # units
    width: int  # the size, padded to whole vectors; nothing in the padding reaches a real unit
    weights: int  # offset of [unit of the layer before, unit] among the parameters
    biases: int
    start: int  # the sum of the widths before, and of the inputs' once more


class Group:
    """Parameters that are updated alike."""

    start: int
    stop: int
    rate: float  # times the learning rate
    decay: float  # taken off the parameter in proportion to its rate, as in AdamW
    penalty: float  # the L2 penalty's share of the gradient


LAYER, GROUP = record_dtype(Layer), record_dtype(Group)
Layers: TypeAlias = Annotated[Records, Array(LAYER)]
Groups: TypeAlias = Annotated[Records, Array(GROUP)]


class NetArrays(NamedTuple):
    """The inputs are those that pass through a sine, then plain numbers, then embedded levels."""

    layers: Layers
    parameters: Floats32
    sources: Ints  # [input]: its column of the table
    embeddings: Ints  # [embedded input]: offset of its value for each level among the parameters
    n_periodic: int  # whole vectors
    activation: int


class Batch(NamedTuple):
    """Room for some rows. Each layer has [row, unit] from `start` times the number of rows."""

    rows: Ints  # whole tiles
    values: Floats32  # the inputs come first
    slopes: Floats32  # of the activations; going back, they become the slopes of the loss
    is_wide: bool  # whether the processor has registers for long vectors


class Examples(NamedTuple):
    table: Floats32x2D  # [row, column]: scaled numbers, and the numbers of levels
    targets: Floats32x2D  # [row, output], or for a classifier [row, 1] with the class
    classify: bool
    smoothing: float  # the share of a label that is spread over all classes


class Sampler(NamedTuple):
    """Draws rows in proportion to their weights, so that the loss needs none."""

    rows: Ints
    ends: Floats  # their cumulative weights, in draws for each epoch
    order: Ints  # this epoch's draws; whole batches
    stream: Stream


class Optimiser(NamedTuple):
    groups: Groups
    gradient: Floats32  # summed over the batch
    mean: Floats32  # Adam's two moments
    square: Floats32
    average: Floats32  # of the parameters over recent steps
    transposed: Floats32  # room for any layer's weights
    schedule: Floats32x2D  # [step]: the learning rate, and the newest share of the three averages
    masks: Floats32  # dropout's factors, read from random places; empty for no dropout

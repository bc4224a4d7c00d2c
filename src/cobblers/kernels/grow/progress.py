"""How a grower starts each tree of a request, pauses, and moves on to the next."""

from cobblers.kernels.grow.search import draw_next
from cobblers.kernels.grow.workspace import GrowerSettings, GrowerState, GrowRequest, TreeBuffers
from cobblers.kernels.jit import step
from cobblers.kernels.layout import Ints, TreeStarts

DONE, PAUSED, NEEDS_LEVELS = 0, 1, 2

# Cells of the table that one call may read, so that Ctrl-C is answered.
WORK_PER_CALL = 20_000_000


@step
def weight_scale(total: float) -> float:
    """A power of two, so that whole weights stay exact, that brings their total into (1/4, 1/2]."""
    scale = 1.0
    while total * scale > 0.5:
        scale /= 2
    while total * scale <= 0.25:
        scale *= 2
    return scale


@step
def start_features(
    request: GrowRequest,
    features: Ints,
    constant: Ints,
    settings: GrowerSettings,
    state: GrowerState,
) -> None:
    for place in range(len(features)):
        features[place] = request.features[state.tree, place]
        constant[features[place], 1] = 0
    for place in range(len(features) if settings.shuffle else 0):
        draw_next(features, place, request.streams[state.tree])


@step
def current_tree(buffers: TreeBuffers, state: GrowerState) -> TreeBuffers:
    starts, nodes, levels, values, variances = buffers
    node, value, level = starts[state.tree].node, starts[state.tree].value, starts[state.tree].level
    return TreeBuffers(starts, nodes[node:], levels[level:], values[value:], variances[value:])


@step
def finish_tree(starts: TreeStarts, state: GrowerState) -> None:
    start, end = starts[state.tree], starts[state.tree + 1]
    end.node, end.value = start.node + state.n_nodes, start.value + state.n_values
    end.level = start.level + state.n_levels
    state.tree += 1

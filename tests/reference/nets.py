"""A net's outputs and loss in float64, straight from their definitions."""

import numpy as np
from scipy.special import expit, log_softmax

ACTIVATIONS = {
    "silu": lambda x: x * expit(x),
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "logistic": expit,
}


def outputs(shape, parameters, table):
    [(scales, shifts), *layers], embeddings = shape.parts(np.asarray(parameters, float))
    values = np.array(table[:, shape.sources], float)
    for place, embedding in enumerate(embeddings, len(shape.sources) - len(embeddings)):
        values[:, place] = embedding[values[:, place].astype(int)]
    values = values * scales + shifts
    values[:, : shape.n_periodic] = np.sin(values[:, : shape.n_periodic])
    for weights, biases in layers[:-1]:
        values = ACTIVATIONS[shape.activation](values @ weights + biases)
    return values @ layers[-1][0] + layers[-1][1]


def loss(shape, parameters, examples):
    scores = outputs(shape, parameters, examples.table)
    if not examples.classify:
        return ((scores - examples.targets) ** 2).sum() / 2
    labels = np.eye(scores.shape[1])[examples.targets[:, 0].astype(int)]
    smoothed = (1 - examples.smoothing) * labels + examples.smoothing / scores.shape[1]
    return -(smoothed * log_softmax(scores, axis=1)).sum()


def slope(shape, parameters, examples, place):
    """By central differences."""
    step = 1e-6 * (np.arange(len(parameters)) == place)
    ahead, behind = (loss(shape, parameters + sign * step, examples) for sign in (1, -1))
    return (ahead - behind) / 2e-6

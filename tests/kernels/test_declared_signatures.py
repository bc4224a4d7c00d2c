from importlib import import_module
from pkgutil import walk_packages

import pytest

from cobblers import kernels
from cobblers.kernels.jit.dispatch import Kernel
from cobblers.kernels.jit.signatures import declared_signatures

FUNCTIONS = {
    value.function.__name__: value.function
    for module in walk_packages(kernels.__path__, "cobblers.kernels.")
    if ".jit" not in module.name
    for value in vars(import_module(module.name)).values()
    if isinstance(value, Kernel)
}


def test_kernels_are_found_in_every_folder():
    assert {"draw_bags", "grow", "boost_stumps", "find_leaves", "count_nodes"} <= set(FUNCTIONS)


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_a_kernel_declares_a_few_signatures(name):
    """With none, a wheel lacks the kernel. Each further one makes the wheel larger."""
    assert 1 <= len(declared_signatures(FUNCTIONS[name])) <= 4

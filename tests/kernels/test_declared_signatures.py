import pytest

from cobblers.cli.app import main
from cobblers.kernels.jit import build
from cobblers.kernels.jit.cache import SHIPPED
from cobblers.kernels.jit.signatures import declared_signatures

FUNCTIONS = {kernel.function.__name__: kernel.function for kernel in build.all_kernels()}


def test_kernels_are_found_in_every_folder():
    assert {"draw_bags", "grow", "boost_stumps", "find_leaves", "count_nodes"} <= set(FUNCTIONS)


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_a_kernel_declares_a_few_signatures(name):
    """With none, a wheel lacks the kernel. Each further one makes the wheel larger."""
    assert 1 <= len(declared_signatures(FUNCTIONS[name])) <= 4


@pytest.mark.skipif(SHIPPED.is_dir(), reason="a wheel has every kernel compiled")
def test_warmup_compiles_what_is_missing(empty_cache, monkeypatch, capsys):
    quickest = build.all_kernels()[-2:]
    monkeypatch.setattr(build, "all_kernels", lambda: quickest)
    assert build.missing_kernels() == quickest
    assert main(["warmup"]) == 0
    assert "Compiling: 2/2" in capsys.readouterr().err
    assert build.missing_kernels() == []

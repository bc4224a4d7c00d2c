"""Each example runs, and prints the values that the textbooks or a plain implementation give."""

import re
import runpy
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_wine

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@pytest.fixture
def run(capsys, tmp_path):
    def run(name, *arguments, draws=True):
        main, picture = runpy.run_path(str(EXAMPLES / name))["main"], tmp_path / "plot.png"
        if draws:
            main([*map(str, arguments), "--plot", str(picture)])
            assert picture.read_bytes().startswith(b"\x89PNG")
        else:
            main(*([list(map(str, arguments))] if arguments else []))
        return capsys.readouterr().out

    return run


def figures(output, start):
    """The decimal numbers on the lines that begin with `start`."""
    lines = re.findall(rf"^ *{start}\s(.*)", output, re.MULTILINE)
    return [float(number) for number in re.findall(r"-?\d+\.\d+", " ".join(lines))]


def test_adaboost_by_hand(run):
    output = run("adaboost_by_hand.py")
    assert re.findall("split (.*)", output) == ["x0 at 1.3", "x1 at 1.0", "x0 at 0.9"]
    assert figures(output, "its vote") == [0.6931, 0.9730, 0.8959]
    assert figures(output, "new weights")[:5] == [0.5, 0.125, 0.125, 0.125, 0.125]
    assert figures(output, "ensemble's error") == [0.2, 0.2, 0]
    assert "(0, 0) and (5, 5) get [-1  1]" in output


def test_bagging_heart(run, data_dir):
    output = run("bagging_heart.py", data_dir / "raw/heart.dat", "--members", 11)
    assert figures(output, "mean") == pytest.approx([0.84] * 3, abs=0.02)
    plain, ridge, lasso = figures(output, "CHOL")
    assert plain > ridge > lasso == 0
    in_bag, *others = figures(output, "M=11")
    assert others == pytest.approx([0.88, 0.83, 0.83], abs=0.02)
    assert in_bag > others[0]


def test_boosted_nets_on_magic(run, data_dir):
    data = data_dir / "raw/magic04.data"
    output = run("boosted_nets_magic.py", data, "--rows", 2000, "--members", 50)
    assert figures(output, "1 +(?:1|50)") == pytest.approx([0.79, 0.85], abs=0.02)
    assert figures(output, "3 +1") == pytest.approx([0.86], abs=0.02)


def test_diversity_and_voting(run):
    output = run("diversity_and_voting.py")
    assert figures(output, "majority") == [0.8, 0.9]
    similar, different = figures(output, "mean correlation")
    assert similar > 0.8
    assert different < 0
    assert figures(output, "3 would") == [0.648]


def test_stacking(run):
    output = run("stacking.py", draws=False)
    members = [figures(output, name)[1] for name in ("line", "neighbours", "tree")]
    assert figures(output, "in-sample") == [members[2], 0, 0, 1]
    assert figures(output, "out-of-fold")[0] > max(members) + 0.05


def test_rare_class(run):
    output = run("rare_class.py", draws=False)
    assert figures(output, "recall") == pytest.approx([0.8], abs=0.06)
    assert re.findall(r"because (\w+)", output) == ["debt"] * 3


def test_price_intervals(run):
    output = run("price_intervals.py", draws=False)
    (newer, narrow), (old, wide) = figures(output, "newer"), figures(output, "old")
    assert [newer, old] == pytest.approx([0.9, 0.9], abs=0.04)
    assert wide > 2 * narrow


def test_own_model_submission(run, tmp_path, monkeypatch):
    pytest.importorskip("lightgbm")
    monkeypatch.chdir(tmp_path)
    table = load_wine(as_frame=True).frame.sample(frac=1, random_state=0).reset_index(names="id")
    table[:130].to_csv("train.csv", index=False)
    table[130:].drop(columns="target").to_csv("test.csv", index=False)
    options = "train.csv", "test.csv", "--target", "target", "--id", "id"
    assert 0 < figures(run("own_model_submission.py", *options, draws=False), "lightgbm")[0] < 0.3
    submission, truth = pd.read_csv("submission.csv"), table[130:]
    assert list(submission) == ["id", "target"]
    assert submission["id"].tolist() == truth["id"].tolist()
    assert (submission["target"].to_numpy() == truth["target"]).mean() > 0.9
    assert {"id", "target", "lightgbm_2"} < set(pd.read_csv("oof.csv"))


def test_the_readme_lists_every_example():
    listed = re.findall(r"\]\((\w+\.py)\)", (EXAMPLES / "README.md").read_text())
    assert sorted(listed) == sorted(path.name for path in EXAMPLES.glob("*.py"))

import io
import re
import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn import tree as peer
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

import cobblers
from cobblers import export_graphviz, export_text, plot_tree
from cobblers.trees.drawing.boxes import BoxOptions, Notation, list_boxes
from cobblers.trees.drawing.plot import horizontal_places

X, Y = load_iris(return_X_y=True)
WEIGHTS = 1 + np.arange(150) % 7 / 3
TREES = {
    "theirs": lambda: peer.DecisionTreeClassifier(random_state=0).fit(X, Y),
    "weighted": lambda: peer.ExtraTreeClassifier(max_leaf_nodes=6, random_state=0).fit(
        X, Y, WEIGHTS
    ),
    "ours": lambda: cobblers.DecisionTreeClassifier(criterion="entropy", random_state=0).fit(X, Y),
    "regressor": lambda: cobblers.ExtraTreeRegressor(max_depth=3, random_state=0).fit(X, X[:, 0]),
    "outputs": lambda: peer.DecisionTreeRegressor(max_depth=2, random_state=0).fit(X, X[:, :2]),
    "member": lambda: cobblers.RandomForestClassifier(2, random_state=0).fit(X, Y)[1],
}
each_tree = pytest.mark.parametrize("make", TREES.values(), ids=list(TREES))
ODD = r'$\frac{$ "a" <b>&amp; \N\l' + "\\"


def new_axes():
    return FigureCanvasAgg(Figure()).figure.subplots()


def odd_tree():
    frame = pd.DataFrame({ODD: [ODD, "x", "x"]})
    return cobblers.StumpClassifier().fit(frame, [ODD, "two\nlines", "two\nlines"])


@each_tree
@pytest.mark.parametrize(
    "options",
    [{}, {"max_depth": 1, "spacing": 1, "decimals": 3, "show_weights": True}],
    ids=["plain", "options"],
)
def test_rules_on_numbers_are_scikit_learns(make, options):
    tree = make()
    assert export_text(tree, **options) == peer.export_text(tree, **options)


@each_tree
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"class_names": True, "special_characters": True, "rounded": True, "rotate": True},
        {"feature_names": list("abcd"), "class_names": list("xyz"), "leaves_parallel": True},
        {"label": "root", "node_ids": True, "proportion": True, "precision": 1, "impurity": False},
    ],
    ids=["plain", "html", "names", "brief"],
)
def test_dot_on_numbers_is_scikit_learns(make, options):
    tree = make()
    expected = peer.export_graphviz(tree, **options).replace("&#35;", "#")
    # scikit-learn writes a count as 50.0 where it comes out as 49.99999999999999.
    ours, theirs = (
        re.sub(r"\.0(?=[],])", "", dot) for dot in (export_graphviz(tree, **options), expected)
    )
    assert ours == theirs


def test_colours_show_the_class_and_its_lead():
    tree = TREES["theirs"]()
    ours, theirs = (
        [list(bytes.fromhex(c)) for c in re.findall('"#(.{6})"', export(tree, filled=True))]
        for export in (export_graphviz, peer.export_graphviz)
    )
    assert len(ours) == tree.tree_.node_count
    np.testing.assert_allclose(ours, theirs, atol=1)


def test_categories_dates_and_gaps_are_shown_by_name():
    grades = pd.Categorical(["low", "high", "high"], ["low", "high"], ordered=True)
    for column, condition, opposite in [
        (["monthly", "yearly", "yearly"], "in {monthly}", "not in {monthly}"),
        (["yearly", "monthly", "monthly"], "in {yearly}", "not in {yearly}"),
        (
            pd.to_datetime(["2020-01-01", "2020-01-03", "2020-01-03"]),
            "<= 2020-01-02",
            ">  2020-01-02",
        ),
        (grades, "<= low", ">  low"),
        ([np.nan, 1, 1], "is missing", "is not missing"),
    ]:
        stump = cobblers.StumpClassifier().fit(pd.DataFrame({"c": column}), ["go", "stay", "stay"])
        rules = export_text(stump)
        assert f"|--- c {condition}\n|   |--- class: go\n" in rules
        assert f"|--- c {opposite}\n|   |--- class: stay\n" in rules
        left = rules.splitlines()[0].removeprefix("|--- ")
        assert f'label="{left}\\nerror = 0.333' in export_graphviz(stump)
        assert plot_tree(stump, ax=new_axes())[0].get_text().startswith(f"{left}\n")


def test_each_output_has_its_class():
    tree = cobblers.DecisionTreeClassifier().fit([[0], [1]], [["a", "x"], ["b", "x"]])
    assert "weights: [0.00, 1.00], [1.00] class: b, x" in export_text(tree, show_weights=True)
    assert "value = [[1, 1]\\n[2, 0]]" in export_graphviz(tree, filled=True, class_names=True)


def test_names_stay_text_in_a_plot_and_in_rules():
    tree, ax = odd_tree(), new_axes()
    drawn = plot_tree(tree, class_names=tree.classes_, ax=ax)
    ax.figure.canvas.draw()  # as mathematics, the name would not parse
    assert drawn[0].get_text().startswith(ODD)
    assert "class: two\\nlines\n" in export_text(tree)


def test_names_are_escaped_in_dot():
    assert r'"$\\frac{$ \"a\" <b>&amp;amp; \\N\\l\\ ' in export_graphviz(odd_tree())
    html = export_graphviz(odd_tree(), special_characters=True, fontname='a"b')
    assert r'fontname="a\"b"' in html
    label = ElementTree.fromstring(f"<p>{re.search('0 .label=<(.*)>] ;', html)[1]}</p>")
    assert "".join(label.itertext()).count(ODD) == 2


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
@pytest.mark.parametrize("is_html", [False, True])
def test_graphviz_shows_names_as_they_are(is_html):
    tree = odd_tree()
    source = export_graphviz(tree, class_names=tree.classes_, special_characters=is_html)
    svg = ElementTree.fromstring(subprocess.check_output(["dot", "-Tsvg"], input=source.encode()))
    shown = "".join(text.text for text in svg.iterfind(".//{*}text"))
    assert shown.count(ODD) == 3


@pytest.mark.parametrize("seed", range(10))
def test_the_layout_keeps_order_and_room_and_centres_parents(seed):
    tree = cobblers.IsolationForest(n_estimators=1, random_state=seed).fit(X)[0]
    options = BoxOptions(seed or None, None, None, "all", True, False, False, 3)
    boxes = list_boxes(tree, options, Notation(), "")
    places, depths = horizontal_places(boxes), np.array([box.depth for box in boxes])
    for depth in set(depths):
        assert (np.diff(places[depths == depth]) >= 1).all()
    for index in {box.parent for box in boxes[1:]}:
        assert places[index] == places[[box.parent == index for box in boxes]].mean()


def test_boxes_fit_the_axes_without_touching():
    ax = new_axes()
    drawn = plot_tree(TREES["ours"](), max_depth=2, filled=True, ax=ax)
    ax.figure.canvas.draw()
    assert [each.get_text().strip() for each in drawn[-3:]] == ["(...)", "True", "False"]
    frames = [each.get_bbox_patch().get_window_extent() for each in drawn[:-2]]
    assert all(ax.bbox.contains(*frame.min) and ax.bbox.contains(*frame.max) for frame in frames)
    assert not any(one.overlaps(other) for one, other in combinations(frames, 2))
    lone = cobblers.DecisionTreeRegressor().fit([[1]], [2])
    assert [each.get_fontsize() for each in plot_tree(lone, filled=True, fontsize=7, ax=ax)] == [7]


def test_a_tree_deeper_than_pythons_stack():
    rows = np.arange(1200)[:, None]
    tree = cobblers.DecisionTreeClassifier().fit(rows, rows[:, 0] % 2)
    assert export_text(tree, max_depth=None).count("class:") == 1200
    assert export_graphviz(tree).count("->") == 2398


def test_dot_goes_to_a_path_or_an_open_file(tmp_path):
    tree, stream, names = TREES["ours"](), io.StringIO(), list("åßçé")
    for target in (stream, tmp_path / "a", str(tmp_path / "b")):
        assert export_graphviz(tree, target, feature_names=names) is None
    written = {stream.getvalue(), *((tmp_path / name).read_text("utf-8") for name in "ab")}
    assert written == {export_graphviz(tree, feature_names=names)}


@pytest.mark.parametrize("show", [export_text, export_graphviz, plot_tree])
def test_bad_arguments_are_named(show):
    with pytest.raises(TypeError, match="one of its estimators_"):
        show(cobblers.RandomForestClassifier(2).fit(X, Y))
    with pytest.raises(NotFittedError):
        show(cobblers.StumpClassifier())
    for options in ({"feature_names": "abcd"}, {"class_names": ["a"]}, {"max_depth": -1}):
        with pytest.raises(ValueError, match=next(iter(options))):
            show(TREES["ours"](), **options)

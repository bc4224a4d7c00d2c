"""A study as text and as HTML, for a terminal and a notebook."""

from html import escape

import numpy as np

from cobblers.base.text import format_table, plain
from cobblers.report.wording import rounded, rounded_like, score_name, unsigned
from cobblers.workflow.results import StudyResults


def as_text(study: StudyResults) -> str:
    header, *rows = _leaderboard(study)
    return "\n".join([format_table(header, rows), *study.notes, *_conclusions(study)])


def as_html(study: StudyResults) -> str:
    """With no style of its own, so that it takes the notebook's."""

    def tagged(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{escape(plain(text))}</{tag}>" for text in texts)

    header, *rows = _leaderboard(study)
    body = "".join(f"<tr>{tagged('th', row[:1])}{tagged('td', row[1:])}</tr>" for row in rows)
    # The classes keep Jupyter from reading the text between two dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table><thead><tr>{tagged('th', header)}</tr></thead><tbody>{body}</tbody></table>"
        f"{tagged('p', [*study.notes, *_conclusions(study)])}</div>"
    )


def _leaderboard(study: StudyResults) -> list[list[str]]:
    comparison, others = study.comparison, study.other_scores
    scoring = comparison.scoring
    lines = [["", score_name(scoring, comparison.positive), "stderr", *map(score_name, others), ""]]
    for entry in comparison:
        lines.append(
            [
                entry.name,
                rounded(unsigned(entry.score, scoring)),
                rounded_like(entry.stderr, entry.score),
                *(rounded(unsigned(scores[entry.name], name)) for name, scores in others.items()),
                "chosen" if entry.name == study.chosen else "",
            ]
        )
    return lines


def _conclusions(study: StudyResults) -> list[str]:
    if (test := study.test) is None:
        return [study.verdict]
    scores = ", ".join(
        f"{score_name(name, test.positives[name])} {rounded(unsigned(score, name))}"
        for name, score in test.scores.items()
        if np.isfinite(score)
    )
    return [f"On the {len(test.y):,} test rows: {scores}.", study.verdict]

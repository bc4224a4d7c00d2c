"""What estimators tell scikit-learn about themselves."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sklearn.utils import Tags


class SeveralOutputs:
    """y may have several columns; for a classifier, they may be labels that a row has or lacks.

    List it before the base classes, whose tags it adds to.
    """

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.multi_output = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = True
        return tags

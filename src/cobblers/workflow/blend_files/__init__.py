"""Blend files of out-of-fold and test predictions."""

from cobblers.workflow.blend_files.blending import FileBlend, blend_files

__all__ = ["FileBlend", "blend_files"]

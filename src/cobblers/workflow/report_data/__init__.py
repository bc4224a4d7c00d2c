"""Turn a study into the report: what it holds, and what a few small models can add."""

from cobblers.workflow.report_data.gathering import gather_findings, render_report

__all__ = ["gather_findings", "render_report"]

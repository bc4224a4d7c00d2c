"""Turn a study into the report: what it holds, and what a few small models can add."""

from cobblers.workflow.report_data.contents import render_report, report_contents

__all__ = ["render_report", "report_contents"]

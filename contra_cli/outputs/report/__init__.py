"""The HTML report and its figures."""

from contra_cli.outputs.report.page import write_report

__all__ = ["write_report"]

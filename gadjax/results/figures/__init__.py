"""The figures that answer an analyst's questions. docs/report.md defines each."""

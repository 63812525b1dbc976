"""The report, which drafts a paper's methods and results. The result page shows the same sections."""

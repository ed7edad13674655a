"""The audit report: result files summarized as one HTML page."""

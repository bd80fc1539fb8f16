"""What the statistics refuse to do, in words meant for the user."""


class AnalysisError(Exception):
    """The data or settings cannot support a result. The message gives the cause and the fix."""


class ConvergenceError(AnalysisError):
    """Sampling did not converge, even when retried."""

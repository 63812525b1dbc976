"""Double loop (nested) validation as a web service."""

__version__ = "0.3.0"

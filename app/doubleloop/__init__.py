"""Double loop (nested) validation as a web service."""

__version__ = "0.2.0"

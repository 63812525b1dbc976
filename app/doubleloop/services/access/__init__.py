"""API keys, and sign-ins to the dashboard."""

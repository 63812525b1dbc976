"""Servers, data and independent answers for the tests."""

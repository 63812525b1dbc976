"""The SQL schema and its transactions."""

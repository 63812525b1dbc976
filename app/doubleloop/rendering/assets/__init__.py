"""The templates that turn a document's blocks into HTML."""

"""What an experiment is found by: hashes of its tags and metadata, and a text to search in."""

import unicodedata
from collections.abc import Iterable

from doubleloop.services.queue.accepting import digest


def marker_hashes(tags: Iterable[str], metadata: Iterable[str]) -> set[str]:
    """The hashes of tags, and of items of metadata that are written as key=value."""
    return {digest(["tag", tag]) for tag in tags} | {digest(["metadata", item]) for item in metadata}


def searchable(*words: str) -> str:
    """The words in the form that a search compares, in which case and the way of writing an accent do not count."""
    return unicodedata.normalize("NFKC", "\n".join(words)).casefold()

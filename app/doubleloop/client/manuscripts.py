"""Save the manuscript of an experiment or of a final model."""

from pathlib import Path

from doubleloop.client.job import Job


class WrittenUp(Job):
    """A job that has a manuscript."""

    def save_manuscript(self, path: str | Path, *, threshold: float | None = None) -> tuple[Path, Path]:
        """Save the manuscript, as Word if the name ends in .docx and otherwise as HTML, with its supplement beside it.

        It returns both paths. `threshold` is a risk at which to give the rates, in place of the method's own.
        """
        manuscript = Path(path)
        supplement = manuscript.with_stem(f"{manuscript.stem}-supplement")
        format = "docx" if manuscript.suffix.lower() == ".docx" else "html"
        options = {} if threshold is None else {"threshold": threshold}
        manuscript.write_bytes(self.file(f"report.{format}", **options))
        supplement.write_bytes(self.file(f"supplement.{format}", **options))
        return manuscript, supplement

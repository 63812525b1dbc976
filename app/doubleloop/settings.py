"""Settings, from DOUBLELOOP_* environment variables. docs/operations.md lists them."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

_Listed = Annotated[
    list[str], NoDecode, BeforeValidator(lambda v: v.replace(",", " ").split() if isinstance(v, str) else v)
]


def _url(start: str, example: str) -> AfterValidator:
    def check(url: str) -> str:
        if not re.match(start, url):
            raise ValueError(f"Give a URL such as {example}")  # Without the bad one, which may hold a password.
        return url

    return AfterValidator(check)


def environment_without_servers() -> dict[str, str]:
    """This process's environment, for a child process that must not reach the database or the broker."""
    withheld = ("DOUBLELOOP_DATABASE_URL", "DOUBLELOOP_BROKER_URL")
    return {name: value for name, value in os.environ.items() if name not in withheld}


def usable_cores() -> int:
    """The number of cores that this process may use, given its CPU affinity and any container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


class Settings(BaseSettings):
    """The service's configuration. Each field is read from DOUBLELOOP_ and its name in capitals."""

    model_config = SettingsConfigDict(env_prefix="DOUBLELOOP_", env_ignore_empty=True)

    data_dir: Path = Path("doubleloop-data")
    database_url: (
        Annotated[str, _url(r"postgres(ql)?(\+\w+)?://|sqlite:///[^:]", "postgresql://user:password@host/db")] | None
    ) = None
    broker_url: Annotated[str, _url(r"[\w+]+://", "redis://host:6379/0")] | None = None
    workers: int = Field(default_factory=usable_cores, ge=0)

    lease_seconds: float = Field(30, ge=1)
    fit_timeout_seconds: float = Field(3600, gt=0)
    fit_memory_mb: int = Field(4096, ge=256)

    max_upload_mb: float = Field(500, gt=0)
    max_unpacked_mb: float = Field(2000, gt=0)
    max_rows: int = Field(10_000_000, ge=1)
    max_columns: int = Field(100_000, ge=1)
    max_table_cells: int = Field(250_000_000, ge=1)
    max_cell_length: int = Field(32_768, ge=1)
    read_memory_mb: int = Field(6144, ge=1)
    read_timeout_seconds: float = Field(600, gt=0)
    max_body_mb: float = Field(20, gt=0)
    max_experiment_cells: int = Field(5_000_000, ge=1)
    max_evaluation_scores: int = Field(20_000_000, ge=1)
    max_active_experiments: int = Field(1000, ge=1)
    max_requests_per_second: float = Field(1000, ge=1)

    webhook_hosts: _Listed = []
    cors_origins: _Listed = []
    trusted_proxies: _Listed = ["127.0.0.1"]
    root_path: str = Field("", pattern=r"^(/[^/]+)*$")
    log_format: Literal["json", "text"] | None = None

    @property
    def sqlite_file(self) -> Path:
        """Where the database is, unless `database_url` names another."""
        return self.data_dir.resolve() / "doubleloop.db"

    @property
    def sql_url(self) -> str:
        """The database's URL: `database_url`, or else that of the SQLite file in `data_dir`."""
        return self.database_url or f"sqlite:///{quote(str(self.sqlite_file))}"

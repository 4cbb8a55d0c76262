"""`Service` holds a process's configuration, database and caches. Every use case is given it."""

import threading
from typing import Any, Self

from service.config import Config
from service.encoders import Encoders
from service.errors import WouldBlock
from service.mirrors import Mirrors
from service.model_settings import ModelSettings
from service.store import models
from service.store.engine.migrate import migrate, open_database, require_current_schema
from service.traffic import Meter
from service.usecases.core.budget import MemoryBudget
from service.usecases.core.group_commit import GroupCommit

type Json = dict[str, Any]
DEFAULT_MODEL = models.DEFAULT


class Service:
    """Connects when first used. As a context manager it migrates on entry and closes on exit."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.database = open_database(config)
        self.mirrors = Mirrors(self.database, config)
        self.encoders = Encoders(config)
        self.group_commit = GroupCommit()
        self.traffic = Meter()
        self.budget = MemoryBudget(config)
        self.housekeeping_threads: list[threading.Thread] = []
        self.tuning_lock = threading.Lock()
        # When keys were last used, until housekeeping saves that.
        self.key_uses: dict[str, int] = {}
        self.has_housekeeping = self.has_migrated = False
        self.closed = threading.Event()

    def __enter__(self) -> Self:
        try:
            self.has_migrated = self.migrate()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def migrate(self) -> bool:
        """Make the database ready for use, and say whether its schema had to change."""
        changed = migrate(self.database)
        with self.database.snapshot() as connection:
            has_default = models.exists(connection, DEFAULT_MODEL)
        if not has_default:
            with self.database.transaction() as connection:
                models.create(connection, DEFAULT_MODEL)
        return changed

    def settings_of(
        self, model_name: str, stamp: int | None = None, may_block: bool = True
    ) -> ModelSettings:
        """With the model's present stamp, a mirror can give them without a query."""
        if model := self.mirrors.model_at(model_name, stamp):
            return model.settings
        if not may_block:
            raise WouldBlock(on_mirror=True)
        return models.settings_of(self.database, model_name)

    def require_ready(self) -> None:
        require_current_schema(self.database)

    def close(self) -> None:
        self.closed.set()
        # A connection that a job still holds would be left open.
        for thread in self.housekeeping_threads:
            thread.join()
        self.database.close()

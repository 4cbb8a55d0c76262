"""What every use case works with."""

import threading
from typing import Any, Self

from service.mirrors import Mirrors
from service.settings import Settings
from service.store import models
from service.store.opening import migrate, open_database, require_current_schema
from service.usecases.convoy import Convoy
from service.usecases.model_settings import DEFAULT_SETTINGS

Json = dict[str, Any]
DEFAULT_MODEL = models.DEFAULT


class Service:
    """Connects when first used. As a context manager it migrates on entry and closes on exit."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = open_database(settings)
        self.mirrors = Mirrors(self.database, settings)
        self.convoy = Convoy()
        self.tuning_lock = threading.Lock()
        # When keys were last used, until housekeeping writes it down.
        self.key_uses: dict[str, int] = {}
        self.is_keeping_house = False
        self.closed = threading.Event()

    def __enter__(self) -> Self:
        try:
            self.migrate()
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
                models.create(connection, DEFAULT_MODEL, DEFAULT_SETTINGS)
        return changed

    def require_ready(self) -> None:
        require_current_schema(self.database)

    def close(self) -> None:
        self.closed.set()
        self.database.close()

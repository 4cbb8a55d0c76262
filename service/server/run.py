"""`bayesd serve`: checking the port, configuring gunicorn, and running it."""

import logging
import math
import os
import resource
import shutil
import socket
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from gunicorn.app.base import BaseApplication

from service import memory
from service.config import Config
from service.errors import BayesdError, InvalidError
from service.logs import JsonFormatter

_log = logging.getLogger(__name__)

_MAX_WORKERS = 4
_METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


def serve(config: Config) -> None:
    """Migrate and compile once, then fork the workers. Returns by exiting the process."""
    # In memory if we can, since writing to a mapped file on a full disk kills the process.
    parent = None if "TMPDIR" in os.environ else _IN_MEMORY
    master, folder = os.getpid(), tempfile.mkdtemp(prefix="bayesd-metrics-", dir=parent)
    logging.captureWarnings(True)
    # The metrics library reads this as it is imported, so the application is imported after.
    os.environ[_METRICS_FOLDER] = folder
    try:
        server = _Gunicorn(_application(config), _configuration(config))
        memory.prepare_to_fork()
        _raise_file_limit()
        server.run()
    finally:
        if os.getpid() == master:
            shutil.rmtree(folder, ignore_errors=True)


def _raise_file_limit() -> None:
    """At the usual soft limit of 1,024, idle clients could leave no descriptor for the database."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 1 << 16)), hard))


def usable_cores() -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    with suppress(OSError, ValueError):  # Python's own counts ignore a container's quota.
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def _application(config: Config) -> Any:
    from service.app import create_app
    from service.server.asgi import Gateway
    from service.usecases.admin import keys
    from service.web.access import is_loopback

    app = create_app(config)
    _require_free_port(config)
    if not is_loopback(config.host.strip("[]")) and not keys.any_exist(app.service):
        _log.warning("The service is locked until it has a key. %s", keys.how_to_make_a_key(config))
    return Gateway(app)


def _require_free_port(config: Config) -> None:
    """gunicorn would find out too, but only after five seconds and a dozen lines."""
    host = config.host.strip("[]")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, config.port), family=family).close()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
        raise InvalidError(
            f"Cannot listen on {host}:{config.port}: {reason}. Try another --host or --port."
        ) from None


def _configuration(config: Config) -> dict[str, Any]:
    host = config.host.strip("[]")
    address = f"[{host}]:{config.port}" if ":" in host else f"{host}:{config.port}"
    return {
        "bind": address,
        "workers": config.workers or min(usable_cores(), _MAX_WORKERS),
        "worker_class": "service.server.connection.Worker",
        # Longer than proxies keep idle connections, so a proxy never reuses one that we closed.
        "keepalive": 75,
        # Linux then spreads connections over the workers. Otherwise one often takes them all.
        "reuse_port": sys.platform == "linux",
        "graceful_timeout": config.statement_timeout_seconds,
        "control_socket_disable": True,
        "worker_tmp_dir": _IN_MEMORY,
        "proc_name": "bayesd",
        "logconfig_dict": {
            "formatters": {"json": {"()": JsonFormatter}},
            "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
            "root": {"level": "WARNING", "handlers": ["stderr"]},
            "loggers": {
                "gunicorn.error": {"level": "INFO", "handlers": ["stderr"], "propagate": False}
            },
        },
        # With `reuse_port`, gunicorn's own line leaves the address out.
        "when_ready": lambda master: master.log.info("Serving on http://%s", address),
        "child_exit": _drop_gauges,
        "on_exit": _close_database,
    }


def _close_database(master: Any) -> None:
    """The last SQLite connection to close checkpoints the WAL, which leaves a single file."""
    with suppress(BayesdError), closing(master.app.wsgi().service) as service:
        service.require_ready()


def _drop_gauges(_: Any, worker: Any) -> None:
    from prometheus_client.multiprocess import mark_process_dead

    mark_process_dead(worker.pid)  # type: ignore[no-untyped-call]


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, application: Any, configuration: dict[str, Any]) -> None:
        self._application = application
        self._configuration = configuration
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._configuration.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return self._application

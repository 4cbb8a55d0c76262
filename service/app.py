"""The Flask application."""

import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, request
from werkzeug.wrappers import Response

from service import logs
from service.api.app import mount
from service.bayes.warm_up import warm_up
from service.config import Config
from service.console import app as console
from service.usecases.admin import housekeeping, recount
from service.usecases.core import Service
from service.web import request_log
from service.web.replies import Reply, problem


class Bayesd(Flask):
    def __init__(self, service: Service) -> None:
        super().__init__(__name__, static_folder=None)
        self.service = service
        self._has_started = False
        self._starting = threading.Lock()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not self._has_started:
            self.start_housekeeping()
        with self.service.budget.job():
            return self.wsgi_app(environ, start_response)

    def start_housekeeping(self) -> None:
        """Not at creation, because the server may fork after that, and threads would not follow."""
        with self._starting:
            if not self._has_started:
                self._has_started = True
                housekeeping.start(self.service)


def create_app(config: Config | None = None) -> Bayesd:
    """Migrate the database, compile the kernels, and return the application."""
    logs.send_to_standard_error()
    app = Bayesd(Service(config or Config.from_environment()))
    app.service.migrate()
    warm_up()
    recount.recount_outdated(app.service)

    mount(app, app.service)
    console.mount(app, app.service)
    app.before_request(_begin)
    app.after_request(_finish)
    app.register_error_handler(Exception, _error_reply)
    return app


def _error_reply(error: Exception) -> Response | Reply:
    return console.error_page(error) if console.owns_request() else problem(error)


def _begin() -> None:
    request_log.begin(request.environ)
    if request.url_rule is not None:
        request.environ[request_log.ROUTE] = request.url_rule.rule


def _finish(response: Response) -> Response:
    response.headers.extend(request_log.finish(request.environ, response.status_code))
    return response

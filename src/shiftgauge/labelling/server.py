"""The web side: a page, an action and an estimate, for this machine and the token's holder alone."""

import logging
import secrets
from dataclasses import dataclass
from typing import Any

import waitress
from flask import Flask, Response, abort, make_response, render_template, request
from pydantic import ValidationError

from shiftgauge.core.errors import InputError
from shiftgauge.labelling.controller import Action, PageController
from shiftgauge.labelling.keys import keys_for

_HOST = "127.0.0.1"
_LARGEST_REQUEST = 100_000
_STALE = (
    "This address is incomplete, or from before a restart. Open the new address that shiftgauge label "
    "printed: it changes at every start."
)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(controller: PageController, token: str, labeller: str = "") -> Flask:
    app = Flask(__name__)
    # Another Host means that some site has pointed its own name at this machine.
    app.config.update(TRUSTED_HOSTS=[_HOST, "localhost"], MAX_CONTENT_LENGTH=_LARGEST_REQUEST)

    @app.before_request
    def admit() -> None:
        own = f"http://{request.host}"
        if request.headers.get("Origin", own if request.method == "GET" else None) != own:
            abort(403, "Only the labelling page itself may ask for this.")
        # The token is not a cookie, which a browser would also send to every other port of this machine.
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(make_response({"error": _STALE} if request.method == "POST" else _STALE, 403))

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def page() -> str:
        form = controller.form
        pairs = zip(form.asking.options, keys_for(form.asking.options), strict=True)
        classes = [{"name": name, "key": key} for name, key in pairs]
        asked = {"classes": classes, "form": form, "labeller": labeller}
        return render_template("page.html", name=controller.path.name, token=token, **asked)

    @app.post("/act")
    def act() -> tuple[dict[str, Any], int]:
        try:
            return controller.act(Action.model_validate_json(request.get_data())), 200
        except ValidationError as error:
            return {"error": f"The request is not valid: {error.errors()[0]['msg']}."}, 400

    @app.get("/estimate")
    def estimate() -> dict[str, Any]:
        return controller.estimate()

    @app.errorhandler(InputError)
    def refused(error: InputError) -> tuple[dict[str, Any], int]:
        return {"error": str(error)}, 409

    return app


@dataclass(frozen=True)
class Server:
    address: str
    _server: Any

    def run(self) -> None:
        """Serve until Ctrl+C."""
        # Waitress warns whenever a request has to wait, which is no news to a labeller.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server.run()


def listen(controller: PageController, port: int, labeller: str = "") -> Server:
    """A port of 0 is any free one."""
    token = secrets.token_urlsafe(24)
    try:
        server = waitress.create_server(
            create_app(controller, token, labeller),
            host=_HOST,
            port=port,
            max_request_body_size=_LARGEST_REQUEST,
        )
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from error
    return Server(f"http://{_HOST}:{server.effective_port}/?token={token}", server)

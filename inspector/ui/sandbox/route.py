"""The address from which the browser fetches a run's new tokens.

Streaming through Streamlit would rerun a script and redraw the page several times a second, on the cores that the
model needs. This way a few tokens cost one small request.
"""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

PATH = "sandbox-feed"
FEEDS: WeakValueDictionary[str, Callable[[int, int], dict[str, Any]]] = WeakValueDictionary()
"""By a secret that only the tab that started the run is told. A feed lasts as long as that tab holds it."""


def _news(request: Request) -> JSONResponse:
    where = request.path_params
    feed = FEEDS.get(where["secret"])
    news = feed(where["serial"], where["have"]) if feed else {"done": True}
    return JSONResponse(news, headers={"Cache-Control": "no-store"})


# Whatever comes before is the server's base path.
ROUTE = Route(f"/{{base:path}}{PATH}/{{secret}}/{{serial:int}}/{{have:int}}", _news)

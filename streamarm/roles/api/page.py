"""GET / and the files that the page loads."""

from typing import Annotated

from aiohttp import web

from streamarm.web import FILES, POLICY, path_of

PATHS = {"/": "index.html", **{f"/static/{name}": name for name in FILES}}
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; script-src 'self'; connect-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


async def get_page(_request: web.Request) -> Annotated[web.FileResponse, "text/html"]:
    """The live page."""
    return web.FileResponse(path_of("index.html"), headers=_HEADERS)


async def get_file(request: web.Request) -> Annotated[web.FileResponse, "text/*"]:
    """A file of the live page."""
    return web.FileResponse(path_of(PATHS[request.path]), headers=_HEADERS)

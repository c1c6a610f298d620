"""Talk to a daemon over HTTP."""

import logging
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import httpx
import msgspec
import tenacity

from streamarm.errors import InputError, StreamarmError, Unavailable
from streamarm.tokens import token_for

RETRY_SECONDS = 120
_TIMEOUT = httpx.Timeout(150, connect=5)

log = logging.getLogger(__name__)


class Client:
    """A daemon that never answered is reported at once. One that has is waited for, since it may be restarting."""

    def __init__(self, url: str) -> None:
        headers = {"Authorization": f"Bearer {secret}"} if (secret := token_for("read")) else {}
        try:
            base_url = httpx.URL((url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/v1/events"))
        except httpx.InvalidURL as error:
            raise InputError(f"{url!r} is not a URL such as http://127.0.0.1:8080") from error
        self._http = httpx.Client(base_url=base_url, headers=headers, timeout=_TIMEOUT)
        self._shown_url = base_url.copy_with(userinfo=b"")
        self._has_answered = False
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, Unavailable) and self._has_answered),
            wait=tenacity.wait_exponential(0.1, max=2),
            stop=tenacity.stop_after_delay(RETRY_SECONDS),
            before_sleep=_report_first_retry,
            reraise=True,
        )

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self._send(self._http.build_request("GET", path, params=_given(query))))

    def patiently(self, method: str, path: str, **query: Any) -> Any:
        """For a request that is safe to repeat, and may take long."""
        request = self._http.build_request(method, path, params=_given(query), timeout=httpx.Timeout(None, connect=5))
        return self._json(self._retrying(self._send, request))

    def download(self, path: str, **query: Any) -> Iterator[bytes]:
        request = self._http.build_request("GET", path, params=_given(query), timeout=httpx.Timeout(None, connect=5))
        with closing(self._send(request, stream=True)) as response:
            if response.headers.get("Content-Type") not in ("application/x-ndjson", "application/octet-stream"):
                raise self._stranger(response)
            try:
                yield from response.iter_bytes()
            except httpx.TransportError as error:
                raise StreamarmError("the daemon's answer was cut short; its log says why") from error

    def delete(self, path: str, **query: Any) -> None:
        self._retrying(self._send, self._http.build_request("DELETE", path, params=query))

    def post_events(
        self, body: bytes, idempotency_key: str, content_type: str = "application/x-ndjson", **query: Any
    ) -> Any:
        headers = {"Content-Type": content_type, "Idempotency-Key": idempotency_key}
        headers |= {"Authorization": f"Bearer {secret}"} if (secret := token_for("ingest")) else {}
        request = self._http.build_request("POST", "/v1/events", content=body, headers=headers, params=query)
        return self._json(self._retrying(self._send, request))

    def _send(self, request: httpx.Request, *, stream: bool = False) -> httpx.Response:
        try:
            response = self._http.send(request, stream=stream)
            if response.is_success:
                self._has_answered = True
                return response
            response.read()
        except httpx.TransportError as error:
            raise Unavailable(f"cannot reach a daemon at {self._shown_url}: {error}; is `streamarm run` up?") from error
        if response.status_code in (502, 504):
            raise Unavailable(f"{self._shown_url} answered {response.status_code}")
        answer = self._json(response)
        self._has_answered = True
        if "rejected" in answer:
            return response
        failure = Unavailable if response.status_code == 503 else StreamarmError
        raise failure(f"the daemon answered {response.status_code}: {answer.get('error')}")

    def _json(self, response: httpx.Response) -> dict[str, Any]:
        try:
            answer = msgspec.json.decode(response.content, type=dict[str, Any])
        except msgspec.DecodeError as error:
            raise self._stranger(response) from error
        if not answer.keys() & {"version", "accepted", "error", "dead_letters", "prices", "partitions"}:
            raise self._stranger(response)
        return answer

    def _stranger(self, response: httpx.Response) -> StreamarmError:
        return StreamarmError(f"{self._shown_url} answered {response.status_code}, but not as a streamarm daemon does")


def _given(query: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in query.items() if value is not None}


def _report_first_retry(state: tenacity.RetryCallState) -> None:
    if state.attempt_number == 1 and state.outcome:
        log.warning("%s (trying again for %d s)", state.outcome.exception(), RETRY_SECONDS)

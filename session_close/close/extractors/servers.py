"""Asking a server through a vendor's SDK. Anthropic's and OpenAI's have the same client options and errors."""

import json
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from session_close.base.errors import SessionCloseError
from session_close.close.extractors import calls
from session_close.close.extractors.calls import failure


def post(
    sdk: ModuleType,
    connect: Callable[..., Any],
    base_url: str,
    request: Callable[[Any], Any],
    *,
    refused: Callable[[Any], SessionCloseError],
    address_hint: str,
) -> Any:
    """Run `request` on the client that `connect` makes. Returns the server's JSON, or None if it sent none."""
    try:
        http = sdk.DefaultHttpxClient(**calls.http_options(base_url))
        client = connect(base_url=base_url or None, max_retries=0, http_client=http)
    except Exception as error:  # An SDK lets its HTTP library's own errors through.
        raise failure(f"The model's address or proxy cannot be used: {error}", address_hint) from None
    with client:
        try:
            return calls.retried(partial(request, client))
        except sdk.APIStatusError as error:
            raise refused(error) from None
        except sdk.APIConnectionError as error:
            raise failure(f"No answer from {client.base_url}: {calls.root_cause(error)}", address_hint) from None
        except json.JSONDecodeError:
            return None
        except Exception as error:  # It does so too when a stream breaks.
            raise failure(f"The model call failed: {calls.root_cause(error)}") from None

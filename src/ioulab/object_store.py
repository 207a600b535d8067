"""Any address that fsspec knows, for inputs and stores alike, and what its failures mean."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

import fsspec

from ioulab.errors import InputError, input_error, missing_extra

_S3_CREDENTIALS = (
    "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, to credentials that may "
    "use this bucket."
)
_S3_ENDPOINT = (
    "check the bucket's name, the network, and AWS_ENDPOINT_URL if the service is not AWS."
)
_OTHER_SERVICE = "check the address and the network, and put any credentials in fsspec's config."


@contextlib.contextmanager
def reaching(location: str) -> Iterator[tuple[Any, str]]:
    """The file system of an address, and the path in it.

    Any failure but an absent object becomes an `InputError`.
    """
    try:
        yield _open_filesystem(location)
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, FileNotFoundError) and _code(error) != "NoSuchBucket":
            raise
        raise input_error(_service(location), *_explain(location, error)) from None


def below(location: str, name: str) -> str:
    """The address of a name in a folder. In a chain such as zip://a::s3://b.zip, that is `a`."""
    links = location.split("::")
    at = next(index for index, link in enumerate(links) if "://" in link)
    links[at] += name if links[at].endswith("/") else f"/{name}"
    return "::".join(links)


def _open_filesystem(location: str) -> tuple[Any, str]:
    scheme, _, rest = location.partition("://")
    # No message repeats the address, which may hold a secret.
    if scheme == "s3" and {"@", ":"} & set(rest.partition("/")[0]):
        raise input_error(
            "s3://...",
            "names credentials or a port where the bucket belongs",
            "give s3://BUCKET/PATH, and set AWS_ENDPOINT_URL and credentials in the environment.",
        )
    if "@" in rest.partition("/")[0]:
        remedy = "leave them out, as in s3://BUCKET/PATH, and put them in fsspec's config."
        raise input_error(f"{scheme}://...", "names credentials", remedy)
    try:
        for protocol in scheme.split("::"):
            fsspec.get_filesystem_class(protocol)
        if scheme == "s3":
            importlib.import_module("s3fs")
    except ValueError:
        remedy = "give a path, or an address that fsspec knows, such as s3://... or gs://..."
        raise input_error(
            f"{scheme}://...", "is not a kind of address that is read", remedy
        ) from None
    except ImportError as error:
        if scheme == "s3":
            raise missing_extra(_service(location), "s3") from error
        raise input_error(f"{scheme}://...", "needs a further package", f"{error}.") from error
    # Cached listings would hide from a long-lived worker that objects have changed.
    options: dict[str, Any] = {"use_listings_cache": False}
    if scheme == "s3":  # or s3fs asks for the size of every object before it fetches it
        options["max_concurrency"] = 1
    filesystem, path = fsspec.core.url_to_fs(location, **options)
    return filesystem, path.rstrip("/")


def _explain(location: str, error: Exception) -> tuple[str, str]:
    """The error's own text is never repeated, since it may quote a key, a token or a password."""
    code, is_s3 = _code(error), "s3://" in location
    credentials = _S3_CREDENTIALS if is_s3 else _OTHER_SERVICE
    if code == "NoSuchBucket":
        return "there is no such bucket", "create it, or correct its name or AWS_ENDPOINT_URL."
    if "Credential" in code or "Token" in code or code == "ProfileNotFound":
        return f"there are no usable credentials for it ({code})", credentials
    if isinstance(error, PermissionError):
        return f"refuses access ({code})", credentials
    return f"a request to it failed ({code})", _S3_ENDPOINT if is_s3 else _OTHER_SERVICE


def _code(error: Exception) -> str:
    """The service's name for an error, which s3fs keeps in the cause, or else its type."""
    for link in (error, error.__cause__):
        response = getattr(link, "response", None)
        if isinstance(response, dict) and (code := response.get("Error", {}).get("Code")):
            return str(code)
    return type(error).__name__


def _service(location: str) -> str:
    """The scheme with the bucket or host, less any credentials."""
    scheme, _, rest = location.partition("://")
    return f"{scheme}://{rest.partition('/')[0].rpartition('@')[2]}"

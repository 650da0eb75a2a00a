"""Decoding of the JSON documents that carry a `format` version: model metadata and profiles."""

from typing import TypedDict


class _Header(TypedDict):
    format: int


def decode_versioned_json[T](content: bytes, schema: type[T], newest_format: int) -> T:
    """Decode the UTF-8 JSON `content` and validate it against `schema`.

    Raises:
        ValueError: `content` is malformed, does not match `schema`, or has a format other than 1 to `newest_format`.
    """
    import msgspec  # Deferred, to keep `import lipe` fast.

    try:
        text = content.decode("utf-8-sig")
        stored_format = msgspec.json.decode(text, type=_Header)["format"]
        if not 1 <= stored_format <= newest_format:
            raise ValueError(f"its format is {stored_format}, and this release reads up to {newest_format}")
        return msgspec.json.decode(text, type=schema)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from error

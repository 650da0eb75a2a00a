"""Removal of credentials from URLs in messages."""

import re

# `Path` collapses "://" to ":/". A password may contain spaces, so a URL extends to the line's last "@".
_URL_PATTERN = re.compile(
    r"""\b(?!file:)[a-z][a-z0-9+]{1,15}:/+(?:.*@\S*?|[^\s/]\S*?)(?=[:,;'")]*(?:\s|$))""", re.IGNORECASE
)


def redact_url(url: str) -> str:
    """Return only the scheme, host and port: cameras also accept passwords in the path and the query."""
    scheme, authority, remainder = re.findall(r"(?s)([^:]*):/*([^/?#]*)(.*)", url)[0]
    return f"{scheme}://{'...' if '@' in remainder else authority.rpartition('@')[2]}"


def redact_urls_in_text(text: str) -> str:
    """Apply `redact_url` to every URL in `text`."""
    return _URL_PATTERN.sub(lambda match: redact_url(match[0]), text)

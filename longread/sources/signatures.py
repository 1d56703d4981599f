"""Formats that are written as text, told from their first lines."""

import re

_HEADER = rb"[!-9;-~]+:.*\n(?:[ \t].*\n)*+"
_STARTS = {
    name: re.compile(rb"(?:\xef\xbb\xbf)?" + start, re.IGNORECASE)
    for name, start in {
        "rtf": rb"\s*\{\\rtf",
        "html": rb"(?s:\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype\s+html|html[\s>]))",
        "notebook": rb'(?s:\s*\{\s*"cells"\s*:\s*\[\s*\{.*"cell_type")',
        "subtitles": rb"WEBVTT\b|\s*\d+\s*\n\d+:\d\d:\d\d[,.]\d+ *-->",
        # A patch from git opens like a mailbox, with a commit in place of the sender. A memo may open with From
        # and To, so only a header that no person types makes a message.
        "mail": rb"From (?![0-9a-f]{40} )\S+ +\w{3} \w{3} +\d.*\n%b|(?:%b)*?(?:MIME-Version|Message-ID|Return-Path):"
        % (_HEADER, _HEADER),
    }.items()
}


def format_by_start(data: bytes) -> str | None:
    head = data[:4096]
    return next((name for name, start in _STARTS.items() if start.match(head)), None)

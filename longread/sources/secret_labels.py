"""Finds the secrets that have no form of their own, such as passwords, by the label that stands beside them.

Every repeat in these patterns is bounded or possessive, so that no text makes them slow.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto

Span = tuple[int, int]


class Syntax(Enum):
    """Decides what an unquoted word after a label is."""

    PROGRAM = auto()  # a variable
    SETTINGS = auto()  # the value, up to the end of the line
    PROSE = auto()  # the value, unless a sentence goes on


# Any value of a sure label is a secret. "key" and "token" mean many things, so their values must look generated.
_SURE_LABEL = re.compile(
    r"(pass(word|wd|phrase|code)|(?<![a-z])(pass|pwd|pw)|(db|user|admin|root|require)(pass|pwd)|secret"
    r"|(api|access|secret|private|signing|encryption|master|account|license|app)[ _.-]?key"
    r"|(api|access|auth|refresh|bearer|secret)[ _.-]?token)[_.-]?\d*$"
)
_EVERYDAY_WORDS = ("pass", "secret")  # no sure labels in a sentence
_LIKELY_LABEL = re.compile(r"pass(word|wd|phrase)|secret|api[ _.-]?key|token$")
_LABEL_WORD = r"(?:pass|pwd?|secret|token(?!iz)|key|(?<!o)auth(?!or(?!iz))|credential|salt|identified\ by)"
_LABEL = re.compile(
    _LABEL_WORD
    + r"""[\w.-]{0,40}+
    (?: (?P<assigned>
            (?:\\?["'`]|\*\*)?\]?[ \t]*+
            (?: :[ ]?&?(?:str|string)[ ]?= | (?:string[ ])?[:?]?=(?![=~])>? | :(?!:)(?:\*\*(?=[ ]))? )
            (?: [ \t]*+[|>][+-]?\n )?
          | >(?=[^<\n]{1,200}</)(?:<!\[cdata\[)? )
      | (?P<paired> ["']?[\s,:{]{1,40}+ (?:type[ ]*+=[ ]*+string\s++)? ["']?(?:value|default)["']?[ ]*+[:=] )
      | (?P<adjacent> ["'],[ ]?(?=["']) | \((?=["']) | [ ](?:for|of|to)[ ][\w .@-]{1,40}?(?::|[ ]is)[ ]
          | [ ]is:?[ ] | [ ]*+[|,] | [ \t] )
    )[ \t]*+""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""[bru]?(\\?["'`])(?:\1\1)?((?:(?!\1)(?:\\.|[^\\\n])){1,8192}+)\1""")
_BARE = re.compile(r"""(?:[^\s"'`<;&]{1,1000}+|[;&<](?![\s"'`/&]|[\w ]{1,30}=|$)){1,20}+""")
_REST_OF_LINE = re.compile(r"(?:\S{1,1000}+|[ \t]++(?!#|$)){1,40}+", re.MULTILINE)
_LINE = re.compile(r".++")
_NAME_BEFORE = re.compile(r"[\w.-]*$")
_PLACEHOLDER = re.compile(
    r"""\$[{(].* | \$[A-Z_]+\d? | \$[a-z_]+ | .*\{\{.* | \{[\w.\[\]]*\} | <.*> | %\(?\w*\)?[s%] | \[.*\] | [\W_]*
    | ![A-Za-z]+([ ].*)? | [A-Z]+(_[A-Z]+)+ | (~|\.{0,2})(/[a-z_.-]+)+ | [a-z]+://.* | (var|local|data|env)\.[\w.]+
    | (?i: x+ | .*(\.\.\.|xxxx|\*\*\*) | (your|example|dummy|insert|enter)[a-z _-]* | change[_-]?(me|it) | true
         | false | none | null | required | optional | string | empty | redacted | todo | pass | password | secret )""",
    re.VERBOSE,
)
_EXPRESSION = re.compile(r"[A-Za-z_$][\w$]*+(?:(?:\.|::|->)[A-Za-z_]\w*+)*+(?:\)*+[(\[].*|[,:)\]}]*)")
_TELLING_LENGTH = 100  # a longer value is judged by its start
_WORD = re.compile(r"[A-Z][a-z]{3,}|(?<![^\W_])[a-z]{3,}(?![^\W_])")
# Where a letter meets a digit, or a capital starts no word.
_SWITCH = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z](?![a-z]{2}))")

# Group 1 is the value. The first item is text that a match must hold, and spares most files the search.
_FIXED_FORMS = [
    (needed, re.compile(pattern))
    for needed, pattern in (
        ("://", r"""://[^\s:/@"']{0,128}+:([^\s/"']{1,256})@[\w\[$]"""),
        ("bearer ", r"bearer ((?=[\w.~+/-]{0,64}\d)[\w.~+/-]{12,}+=*)"),
        ("authorization", r"""authorization["']?[:=, ]{1,3}["']?(?:basic|token) ((?=\w{0,64}[\d=])[\w+/]{8,}+=*)"""),
        ("@tcp(", r"""\w:([^\s:"'@]{1,256}+)@tcp\("""),
        ("mysql", r"""mysql\w{0,8} [^\n]{0,200}? -p["']?([^\s"']++)"""),
        (" -p ", r"""(?:sshpass|(?:docker|podman|az) login[^\n]{0,200}?) -p ["']?([^\s"']++)"""),
        ("auth", r"""auth=?\(["'][^"'\n]{1,100}+["'], ?["']([^"'\n]{4,256}+)"""),
        ("akia", r"\b(akia[a-z2-7]{16})\b"),  # the scanner passes over an AWS key's ID when it stands alone
        # The key itself must follow its header: code that only mentions the header is no secret.
        ("private key", r"(?s)private key(?: block)?-----.{0,200}?([a-z0-9+/]{40}[a-z0-9+/=\s\\]*+)"),
        ("private-lines", r"private-lines: \d++\n((?:[a-z0-9+/=]++\n)++)"),
    )
]
_KUBERNETES_DATA = re.compile(r"^(?:data|stringData):\n((?:[ \t].*+\n?)++)", re.MULTILINE)
_PLURAL_SECTION = re.compile(
    r"^( {0,40})[\w-]{0,40}(?:password|secret|key|token|credential)s:\n((?:\1[ -].*+\n?){1,200}+)", re.MULTILINE
)
_YAML_VALUE = re.compile(r"^[ \t-]++(?:[\w.-]++:[ \t]++)?+(\S.*+)", re.MULTILINE)


def labelled_values(text: str, syntax: Syntax) -> Iterator[Span]:
    lower = text.encode("ascii", "replace").decode().lower()  # `str.lower` alone can change a text's length
    done = 0
    for label in _LABEL.finditer(lower):
        if label.end() >= done and (span := _value_after(label, text, syntax)):
            done = span[1]
            yield span
    for needed, form in _FIXED_FORMS:
        if needed in lower:
            spans = (match.span(1) for match in form.finditer(lower))
            yield from (span for span in spans if not _PLACEHOLDER.fullmatch(text[slice(*span)]))
    yield from _kubernetes_values(text)
    if syntax is not Syntax.PROGRAM:
        yield from _section_values(text, lower)
        yield from _column_values(text)


def names_a_secret(name: str) -> bool:
    return bool(re.search(r"passw|secret|credential|(?<![a-z])(pass|pwd|token|(api)?key)s?(?![a-z])", name.lower()))


def looks_generated(value: str) -> bool:
    return len(value) >= 16 and " " not in value and _is_jumbled(value)


def _is_jumbled(value: str) -> bool:
    """Unlike a name in code, even one such as `Wav2Vec2Tokenizer`."""
    value = value[:_TELLING_LENGTH]
    in_words = sum(len(word) for word in _WORD.findall(value) if not re.search("[^aeiouy]{4}", word.lower()))
    switches = len(_SWITCH.findall(value))
    # Chance spells words too, but they seldom leave room for so many switches.
    return switches >= max(3, len(value) // 10) and (in_words < 0.4 * len(value) or switches >= len(value) / 4)


def looks_like_a_password(value: str) -> bool:
    mixed = re.search(r"[A-Za-z]", value) and re.search(r"\d", value)
    return looks_generated(value) or bool(len(value) >= 8 and mixed and " " not in value)


def _value_after(label: re.Match[str], text: str, syntax: Syntax) -> Span | None:
    quoted = _QUOTED.match(text, label.end())
    found = quoted or _BARE.match(text, label.end())
    if not found:
        return None
    start, end = found.span(2 if quoted else 0)
    value = text[start:end]
    name = _name_of(label)
    is_sure = _SURE_LABEL.search(name) and not (name in _EVERYDAY_WORDS and label["adjacent"])
    if name == "pass" and label["adjacent"] == " ":  # the verb
        return None
    in_program = not quoted and syntax is Syntax.PROGRAM
    if in_program and (_is_expression(value) or (label["adjacent"] and not is_sure)):
        return None
    if not is_sure:
        likely = looks_like_a_password if label["assigned"] and _LIKELY_LABEL.search(name) else looks_generated
        return (start, end) if likely(value) and _is_literal(value, name) and (quoted or "(" not in value) else None
    if label["adjacent"] is not None:
        is_sql = quoted and text[label.start() : label.end()] == "PASSWORD "
        is_secret = bool(is_sql) or looks_like_a_password(value)
    elif syntax is Syntax.PROSE and name in _EVERYDAY_WORDS:
        is_secret = looks_like_a_password(value)
    elif quoted or syntax is Syntax.PROGRAM:
        is_secret = bool(quoted) or looks_like_a_password(value)
    else:
        line = _REST_OF_LINE.match(text, start)
        rest = line[0] if line else value
        if syntax is Syntax.SETTINGS and _starts_its_line(label, name) and not rest.endswith((",", "\\", "{", ";")):
            value, end = rest, start + len(rest)
        is_word = not value.endswith((".", ",", ")")) and (rest == value or label["assigned"] in ("=", ">"))
        is_secret = is_word or looks_like_a_password(value)
    return (start, end) if is_secret and _is_literal(value, name) else None


def _name_of(label: re.Match[str]) -> str:
    """The whole name, of which the pattern matched only the end."""
    before = _NAME_BEFORE.search(label.string, max(0, label.start() - 40), label.start())
    name = label.string[before.start() if before else label.start() : label.start(label.lastgroup or 0)]
    return "password" if name.endswith("identified by") else name


def _starts_its_line(label: re.Match[str], name: str) -> bool:
    """As in YAML and INI. In a shell's `NAME=value command`, the value ends at the space."""
    before = label.string[max(0, label.start() - 100) : label.end()].rpartition("\n")[2]
    return label["assigned"] != "=" and before.lstrip(" \t-").startswith(name)


def _is_expression(value: str) -> bool:
    return bool(_EXPRESSION.fullmatch(value)) and ("_" in value or not _is_jumbled(value))


def _is_literal(value: str, name: str) -> bool:
    """Not a placeholder, a reference to where the secret is kept, or a form's caption such as "Your password"."""
    if len(value) < 4 or _PLACEHOLDER.fullmatch(value):
        return False
    restates_name = re.sub(r"[\W_]", "", value.lower()) in re.sub(r"[\W_]", "", name)
    return not restates_name and not (" " in value and names_a_secret(value))


def _kubernetes_values(text: str) -> Iterator[Span]:
    """Everything in a Secret's data is one, whatever its name."""
    if "kind: Secret" in text:
        for manifest in re.finditer(r"(?:^(?!---).*+\n?)++", text, re.MULTILINE):
            if re.search(r"^kind: Secret\b", manifest[0], re.MULTILINE):
                for data in _KUBERNETES_DATA.finditer(text, *manifest.span()):
                    values = _YAML_VALUE.finditer(text, *data.span(1))
                    yield from (value.span(1) for value in values if not _PLACEHOLDER.fullmatch(value[1]))


def _section_values(text: str, lower: str) -> Iterator[Span]:
    """YAML lists both secrets and their mere names under a label such as `passwords:`."""
    for section in _PLURAL_SECTION.finditer(lower):
        for value in _YAML_VALUE.finditer(text, *section.span(2)):
            if looks_like_a_password(value[1]) and _is_jumbled(value[1]) and _is_literal(value[1], ""):
                yield value.span(1)


def _column_values(text: str) -> Iterator[Span]:
    """The cells under a label, in CSV and in the tables of documents."""
    for delimiter in "\t|;,":
        # A table is a run of lines that hold the delimiter.
        row = rf"[^\n{delimiter}]*+[{delimiter}].*+"
        for table in re.finditer(rf"^({row})(?:\n{row})++", text, re.MULTILINE) if delimiter in text else ():
            headings = _cells(table[1].lower(), delimiter)
            if all(re.fullmatch(r"[\w ()*/-]{0,40}", heading) for heading in headings):
                labels = {column: cell.strip("*") for column, cell in enumerate(headings) if names_a_secret(cell)}
                for line in _LINE.finditer(text, table.end(1), table.end()) if labels else ():
                    cells = _cells(line[0], delimiter)
                    secret = (at for at, label in labels.items() if at < len(cells) and _fits_label(cells[at], label))
                    yield from (_span_of_cell(line, cells, column) for column in secret)


def _fits_label(cell: str, label: str) -> bool:
    if not _SURE_LABEL.search(label):
        return looks_generated(cell) and _is_literal(cell, label)
    # Wrapped prose with commas can pass for a table, but its first line seldom holds so short a heading.
    is_word = " " not in cell and label not in _EVERYDAY_WORDS and label.count(" ") < 2
    return (is_word or looks_like_a_password(cell)) and _is_literal(cell, label)


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
    return []


def _span_of_cell(line: re.Match[str], cells: list[str], column: int) -> Span:
    start = end = 0
    for cell in cells[: column + 1]:
        written = cell if line[0].find(cell, end) >= 0 else cell.replace('"', '""')
        start = max(end, line[0].find(written, end))
        end = start + len(written)
    return line.start() + start, line.start() + end

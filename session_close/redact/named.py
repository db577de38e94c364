"""Values that are given to a telling name: in code, settings, a flag, a URL's query or a sentence."""

import re
from collections.abc import Iterator

from session_close.redact.assignment import Assignment
from session_close.redact.scan import Scan, Span, offsets, regex

# Every telling name holds one of these.
STEMS = ("pass", "pw", "secret", "token", "key", "auth", "credential")

_LONGEST_PREFIX = 24
_SHORTEST_VALUE = 4
_NEARLY_LONGEST_BARE_VALUE = 190

_NAME = r"""(?x)
    (?P<core>pass(?:w(?:or)?d|phrase|code)?|pwd?|secret|token|key|auth(?:orization)?|credentials?)(?![a-z])
    (?:[_-](?:\d{1,2}|base|value|prod|production|live|dev|test|staging|old|new|confirm(?:ation)?|plain)\b|\d\b)?
    # A name that ends a clause, or that a plain word follows, is given no value unless it is a flag.
    (?P<in_prose>(?=[.,\n]|[ ](?!(?:is|was|to|for|of|on|string)\b)[a-z]+[.,]?(?!\S)))?
"""
_LINK = r"""(?x)
    (?P<sign>
        (?:\\?["'`]\]? | \*\* | \[\d{0,3}\])?                   # the name's closing quote, or an array's size
        (?::?[ ]&?(?:str|[sS]tring)[ ](?==))?                   # its type
        [ \t]{0,20} (?::=|=>|\?=|<-(?=[ ])|[:=](?![:=])(?![-?+][^\s}]{0,200}\})) (?:\*\*(?=[ ]))? [ \t]{0,20}
      | >(?=[^\s<])                                             # XML
    )
  | (?P<verb>(?:[ ](?:for|of|on)(?:[ ][^\s,;]{1,40}){1,4}?)?[ ](?:is|was|to)(?:[ ](?:now|still|set[ ]to))?:?[ ])
  | [ ]
"""
_QUOTED_VALUE = r"""[bruN@]?(\\?["'`]|“)((?>(?:(?!\1|”)(?:\\.|[^\n\\])){1,400}))(?:\1|”)"""
_BARE_VALUE = r"""(?:\\?["'`])?((?:[^\s"'`\\%s]|\\(?![nrt"'])){1,200})"""
_NEXT_SETTING = r"[,;&](?=\w\w+=.)"
_REST_OF_VALUE = r"[\w+/=.%~-]*"


def find(scan: Scan, stem: str) -> Iterator[Span]:
    """Find the secrets that are given to a name that holds `stem`."""
    match_name = regex(_NAME).match
    done = 0
    for offset in offsets(scan.lower, stem):
        name = match_name(scan.lower, offset)
        if not name or offset < done:
            continue
        full_name = scan.lower[max(0, offset - _LONGEST_PREFIX) : name.end("core")]
        if name["in_prose"] is not None and "--" not in full_name:
            continue
        link = regex(_LINK).match(scan.text, name.end())
        if not link:
            continue
        secret = _secret_after(link, full_name, offset)
        if secret:
            yield secret
            done = secret[1]


def _secret_after(link: re.Match[str], name: str, stem_offset: int) -> Span | None:
    text = link.string
    last_word = name.rpartition(" ")[2]
    quoted = regex(_QUOTED_VALUE).match(text, link.end())
    if quoted:
        start, end = quoted.span(2)
    else:
        start, end = _bare_value(link, last_word)
    if end - start < _SHORTEST_VALUE:
        return None
    assignment = Assignment(
        name=name,
        name_in_capitals=text[stem_offset : link.start()].isupper(),
        is_flag=not link["sign"] and last_word.startswith("--"),
        sign=link["sign"] or "",
        verb=link["verb"] or "",
        value=text[start:end],
        quoted=bool(quoted),
        next_character=text[end : end + 1],
    )
    if not assignment.is_secret():
        return None
    if end - start > _NEARLY_LONGEST_BARE_VALUE:
        # Only the start of a very long value was read.
        rest = regex(_REST_OF_VALUE).match(text, end)
        assert rest, "the pattern also matches nothing"
        end = rest.end()
    return start, end


def _bare_value(link: re.Match[str], name: str) -> Span:
    """Find a value without quotes. The span is empty if there is none."""
    # In a query, a connection string or XML, something else follows the value with no space between.
    if "?" in name or "&" in name:
        stops = "&#<>"
    elif ";" in name:
        stops = ";"
    elif link[0] == ">":
        stops = "<"
    else:
        stops = ""
    found = regex(_BARE_VALUE % stops).match(link.string, link.end())
    if not found:
        return link.end(), link.end()
    value = regex(_NEXT_SETTING).split(found[1])[0]
    value = value.rstrip(".,;:)]}")
    return found.start(1), found.start(1) + len(value)

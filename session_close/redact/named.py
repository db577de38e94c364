"""Secrets that are known by the name that they are assigned to."""

import re
from collections.abc import Iterator

from msgspec import Struct

from session_close.redact import scan
from session_close.redact.scan import Scan, Span, offsets, regex

_PASSWORD_NAME = r"""(?x)
    (?: pass(?:w(?:or)?d|phrase|code)
      | (?:(?<![a-z])|db|ftp|smtp|mail|user|admin|root|store|key|sql|ssh|require)(?:pass|pw)
      | (?:[_.;?&-]|db|user|admin|root)pwd
    )$
"""
_CREDENTIAL_NAME = r"""(?x)
    (?: secret | (?<!page)(?<!page_)token | credentials? | (?<![a-z])(?:auth|pwd) | [?&]key
      | (?:api|access|secret|private|account|auth|app|client|master|signing|encryption|license|subscription|service
          |role|admin|shared|wi-?fi)[ _.-]?key
    )$
"""
_BARE_PASS = r"(?<![\w.-])pass$"
_SCORE = r"\d+/\d+$|[\d.]+%$"
_TELLING_WORD = r"(?i)pass|pw|secret|token|key|auth|credential|bearer|cookie|sig"

_LETTERS_ONLY = r"[A-Za-z_ -]+$"
_NOT_WORDS = r"(?=[!-~]*[\d!@#$%^&*+])(?=.*[A-Za-z]|\d{12})[!-~]+$"
_KEY_MATERIAL = r"(?=\D*\d)[\w+/=-]{16,}$"
_UNBROKEN_RUN = r"(?=\D*\d)[\w+/=.-]*[A-Za-z0-9]{%d}"
# What a sentence says about a password, as opposed to the password.
_REMARK = r"""(?xi)
    (?: \w+(?:ed|ing|ly|ble|ive|ent|ant|ory|ary|less|ous|al|ten|ion)
      | (?:in)?(?:correct|valid|secure)|wrong|right|blank|short|strong|unset|reset|there|below|above|unknown|hidden
      | shown|known|given|simple|random|unique|public|private|plain(?:text)?|stale|stolen|broken|ready|enough
      | change|match|login|continue|proceed|unlock|connect|flags?|options?
    )$
"""

_SHORTEST_PASSWORD = 6
_SHORTEST_TOKEN = 8
# A token that could be a word or a name must be longer, and longer still if neither quotes nor a verb set it off.
_SHORTEST_WORDLIKE_TOKEN = 12
_SHORTEST_UNMARKED_TOKEN = 20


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


class Assignment(Struct, frozen=True):
    """A name, what links it to a value, and the value."""

    name: str  # in lower case, with a little of the text before it
    name_in_capitals: bool
    is_flag: bool
    sign: str  # such as "=" or ": "
    verb: str  # such as " is "
    value: str
    quoted: bool
    next_character: str

    def is_secret(self) -> bool:
        if self._in_prose and not self.verb and self.value.isalpha():
            return False
        is_password = bool(regex(_PASSWORD_NAME).search(self.name))
        if not is_password and not self._names_a_credential():
            return False
        if scan.is_placeholder(self.value) or self._is_code() or self._is_other_kind_of_pass():
            return False
        if scan.is_random(self.value):
            return True
        if regex(_LETTERS_ONLY).match(self.value):
            return self._letters_are_secret(is_password)
        if self._in_prose:
            return self._is_secret_in_prose(is_password)
        if is_password and (self.quoted or regex(r"\d").search(self.value)):
            return True
        shortest = _SHORTEST_PASSWORD if is_password else _SHORTEST_TOKEN
        return len(self.value) >= shortest and bool(regex(_NOT_WORDS).match(self.value))

    @property
    def _in_prose(self) -> bool:
        return not self.sign and not self.is_flag

    @property
    def _sets_environment_variable(self) -> bool:
        return self.name_in_capitals and self.sign == "="

    @property
    def _is_argument(self) -> bool:
        return self.next_character in (",", ")")

    @property
    def _ends_line(self) -> bool:
        return self.next_character in ("", "\r", "\n")

    @property
    def _repeats_name(self) -> bool:
        """The value is something like `new_password`, and so most likely a variable or a label."""
        return bool(regex(_TELLING_WORD).search(self.value))

    def _names_a_credential(self) -> bool:
        if regex(_CREDENTIAL_NAME).search(self.name):
            return True
        if self.name.endswith(("public_key", "cache_key")):
            return False
        # These names are given other things too, so the value must look the part.
        is_key_variable = self.name_in_capitals and self.name.endswith("_key")
        if is_key_variable or self.name.endswith("authorization"):
            return bool(regex(_KEY_MATERIAL).match(self.value))
        return False

    def _is_code(self) -> bool:
        if self.quoted or self._sets_environment_variable:
            return False
        return scan.is_code(self.value)

    def _is_other_kind_of_pass(self) -> bool:
        """Tell whether the name is the verb "pass", or a test's verdict."""
        if not regex(_BARE_PASS).search(self.name):
            return False
        if self._in_prose:
            return not scan.is_unmistakable(self.value)
        if self.value.startswith("Test") or regex(_SCORE).match(self.value):
            return True
        return ":" in self.sign and self.value.isalpha()

    def _is_secret_in_prose(self, is_password: bool) -> bool:
        if is_password and self.quoted and self.verb:
            return True
        if is_password and scan.looks_chosen(self.value):
            return True
        if self.verb and scan.is_unmistakable(self.value):
            return True
        shortest = _SHORTEST_WORDLIKE_TOKEN if self.verb else _SHORTEST_UNMARKED_TOKEN
        return bool(regex(_UNBROKEN_RUN % shortest).match(self.value))

    def _letters_are_secret(self, is_password: bool) -> bool:
        """Letters alone are more often a variable or prose than a secret, so their surroundings decide."""
        if self._sets_environment_variable and not self._is_argument:
            if scan.is_constant_name(self.value):
                return False
            return is_password or len(self.value) >= _SHORTEST_TOKEN
        if not is_password:
            return self._letters_are_a_token()
        if self.quoted:
            is_label = self._repeats_name and " " in self.value
            return bool(self.sign or self.verb or self.is_flag) and not is_label
        return self._bare_word_is_a_password()

    def _letters_are_a_token(self) -> bool:
        if self._in_prose or " " in self.value:
            return False
        if not self.quoted:
            return len(self.value) >= _SHORTEST_UNMARKED_TOKEN and not self._repeats_name
        is_variable = self._repeats_name and ("_" in self.value or "-" in self.value)
        return len(self.value) >= _SHORTEST_WORDLIKE_TOKEN and not is_variable

    def _bare_word_is_a_password(self) -> bool:
        if "_" in self.value or regex(_REMARK).match(self.value):
            return False
        if self.verb:
            ends_clause = self._ends_line or self.next_character in (".", ",")
            return ends_clause and len(self.value) >= _SHORTEST_PASSWORD and " to" not in self.verb
        if self.is_flag or self.sign in ("=", ">"):
            return not self._is_argument
        if not self.sign or not self._ends_line:
            return False
        return ":" in self.sign or not self._repeats_name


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

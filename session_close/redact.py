"""Replacing secrets with a mark: known formats, then named credentials, then random strings near a telling word.

This runs on every turn and inside hooks. Substring searches therefore find the few places worth a look, a pattern is
tried only there, and it is compiled on first use. A repeat that can fail is bounded, which keeps the time linear.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

MARK = "[REDACTED]"
_Spans = Iterator[tuple[int, int]]

_KEY_FORMAT = r"""(?x)(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-D])|(?<=bot))(?:
    (?:sk-(?:ant|proj|svcacct|admin|or-v1)-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|gl(?:pat|ptt|dt|rt|sa)[-_]
      |xox[abeprs]-|xapp-\d|whsec_|AIza|GOCSPX-|ya29\.|pypi-Ag|do[opr]_v1_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-
      |dckr_pat_|lin_api_|sntry[su]_|AGE-SECRET-KEY-|ATATT3|PMAK-|NRAK-|nvapi-|tskey-|sb_secret_|lsv2_(?:pt|sk)_
      |pscale_(?:tkn|pw)_|hv[sb]\.|dp\.(?:pt|st|sa)\.|xkeysib-)[\w-]{3}[\w.-]{12,}[\w-]
    |(?:sk[-_]|hf_|npm_|gsk_|xai-|pplx-|r8_|dapi|sbp_|ntn_|secret_|figd_|rubygems_|pul-|nfp_|glc_|tvly-|pcsk_)
      [\w-]{0,24}?[A-Za-z0-9]{20}
    |(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}|SK[0-9a-f]{32}\b|[0-9a-f]{32}-us\d|SG\.[\w-]{16,32}\.[\w-]{16}
    |eyJ[\w-]{8,400}+(?:\.[\w-]{8,}+(?:\.[\w-]+)*|(?=[\w-]))|\d{8,10}:AA[\w-]{30}|[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27}
    )[\w-]*"""

# Groups are atomic rather than possessive, which Python gets wrong before 3.11.5.
_PEM_EDGE = r"(?:-{3,5} ?)?(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?(?: ?-{3,5})?"
# Between a key's lines: real or escaped line ends, and what a diff, a listing or a string literal puts around them.
_PEM_GAP = r"""(?>(?:\\{1,4}[nr]|[nr]\\(?![nr])|[\s"'`>#*|,:→\\-]|(?:\d{1,6}|\+)(?![\w+/=])){0,60})"""
_PEM_LINE = r"(?:[\w+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80})"
_PEM_STUB = rf"(?:{_PEM_GAP}[\w+/=]{{1,15}}+(?={_PEM_GAP}(?:END |\Z|…|\.\.\.|=\w{{4}}\b)))"
_PEM_BODY = rf"{_PEM_STUB}?(?>(?:{_PEM_GAP}{_PEM_LINE})*){_PEM_STUB}{{0,2}}"
_PEM_BACKWARDS = rf"(?:{_PEM_GAP}[\w+/=]{{1,15}}+(?![\w+/=])){{0,2}}?(?>(?:{_PEM_GAP}[\w+/=]{{16,}}+)+)(?:\s[\w+/]+\Z)?"

_WORDS = ("pass", "pwd", "secret", "token", "key", "auth", "credential", "bearer", "cookie", "sig")
_NAME_ENDINGS = (*_WORDS, "password", "passwd", "passphrase", "passcode", "credentials", "signature", "authorization")
_PASSWORD_NAME = r"(?:pass(?:w(?:or)?d|phrase|code)|(?<![a-z])pass|[_.-]pwd|(?<=[;?&])pwd)$"
_CREDENTIAL_NAME = (
    r"(?:secret|(?<!page)(?<!page_)token|credentials?|(?<![a-z])auth|(?<![a-z])pwd|[?&]sig|[?&-]signature|[?&]key"
    r"|(?:api|access|secret|private|account|auth|app|client|master|signing|encryption|license|subscription|service"
    r"|role|admin|shared)[ _.-]?key)$"
)
_NAME_END = r"[a-z]{0,10}+(?P<suffix>[_-](?:\d{1,2}|base|value|prod|production|live|dev|test|staging|old|new)\b)?"
# A name that ends a clause, or that a plain word follows, is given no value unless it is a flag.
_IN_PROSE = r"[a-z]*+(?:[.,\n]| (?!(?:is|was|to|for|of|on)\b)[a-z]+[.,]?(?!\S))"
_LINK = r"""(?x)(?P<sign>(?:\\?["'`]\]?|\*\*)?(?::[ ]?(?:str|string)[ ](?==))?[ \t]{0,20}(?::=|=>|[:=](?![:=]))
      (?:\*\*(?=[ ]))?[ \t]{0,20}|(?:>|",[ ]?"value":[ ]?)(?=[^\s<]))
    |(?P<verb>(?:[ ](?:for|of|on)(?:[ ][^\s,;]{1,40}){1,4}?)?[ ](?:is|was|to)(?:[ ](?:now|still|set[ ]to))?:?[ ])|[ ]"""
_QUOTED = r"""[bru]?(\\?["'`]|“)((?>(?:(?!\1|”)(?:\\.|[^\n\\])){1,400}))(?:\1|”)"""
_BARE = r"""(?:\\?["'`])?((?:[^\s"'`\\%s]|\\(?![nrt"'])){1,200})"""
_PLACEHOLDER = r"""(?xi)\[REDACTED|\$[({]|\$(?-i:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+[A-Z][A-Za-z]+|\d)$|\$env:|[<{].*[>}]
    |[<{\[(]+[a-z_. -]*\]?$|%[(\w]+[%)]|(?:your|my)[_ -][a-z_ -]+$|[\w-]*(?:\.\.\.|…)|[\w-]{0,14}?[x*•]{3,}$|[\W_]+$
    |(?:~|\.\.?)/|/[a-z_.-]+/|[a-z]:\\|[a-z]+://|[\w./-]+\.(?:json|pem|key|txt|ya?ml|env|md|py|[jt]sx?|go|rs)(?::\d+)?$
    |(?:true|false|none|null|nil|undefined|yes|no|str|string|int|bool|boolean|bytes|text|any|required|optional|empty
      |include|omit|same-origin|read|write|inherit|value|pass|password|secret|token|redacted|placeholder|example)$"""
_CODE = r"[&*!(]?[A-Za-z_][\w.:?>-]*[(\[<{]|[&*(]?[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,2})+!?$"
_VARIABLE = r"(?:[A-Z]+_)+[A-Z]+$"
_NOT_WORDS = r"(?=[!-~]*[\d!@#$%^&*+])(?=.*[A-Za-z]|\d{12})[!-~]+$"
_CHOSEN = (
    r"(?i)(?!(?:sha|utf|argon|pbkdf|base|aes|md|oauth)-?\d|\d+[-+][a-z\d]*$|#\d+$)(?=\S*[\d!@#$%^&*]\S|\S*\d)\S{6}"
)
# What a sentence says about a password, as opposed to the password.
_REMARK = (
    r"(?i)\w+(?:ed|ing|ly|ble|ive|ent|ant|ory|ary|less|ous|al|ten|ion)$|(?:(?:in)?(?:correct|valid|secure)|wrong|right"
    r"|blank|short|strong|unset|reset|there|below|above|unknown|hidden|shown|known|given|simple|random|unique|public"
    r"|private|plain(?:text)?|stale|stolen|broken|ready|enough|change|match|login|continue|proceed|unlock|connect|flags?|options?)$"
)
_CONTEXT = r"passw|secret|token(?!s|iz|.count)|(?<!public.)key(?!word|board)|auth(?!or\b)|credential|bearer"
_BLOB = r"(?<![\w+/-])(?>(?<=\\)[nrt]|(?<=%)[23][0-9A-D]|)([\w+/-]{20,}=*)"
_WORDLIKE = r"[A-Z]?[a-z]{4,}|[0-9a-f]{8,}|\d{4,}|[A-Z]{5,}|(?<=[/_-])[A-Z]?[a-z]+(?=[/_-])"
_ID = r"(?:toolu|srvtoolu|msg|req|call|resp|rs|fc|session|chatcmpl|sha\d+|h1)[_:-]|AAAA[BCE]|pk_|data:|/[a-z]+/[a-z]+/"

# (anchor in the lowered text, pattern matched there whose last group is the secret)
# `_secrets` looks for these only behind a gate, which must let every anchor through.
_SETTINGS = (
    ("://", r"""://[^\s:/@"'\[]{0,128}+:(?!\d{1,5}[/?#,)\]])([^\s"'`]{1,200})@[\w\[$<{]"""),
    ("://", r"://((?=[A-Za-z_-]{0,40}\d)[\w-]{20,200}+):?@"),
    ("hooks.slack.com/", r"hooks\.slack\.com/\w{1,12}/\w{1,20}/\w{1,20}/([\w/]{16,})"),
    ("/api/webhooks/", r"/api/webhooks/\d{1,24}/([\w-]{30,})"),
    ("authorization", r"""authorization[\\"'\] ]{0,4}[:=,][\\"'` ]{0,4}(?:bearer|basic|token|bot) ([\w.~+/=-]{6,})"""),
    ("bearer ", r"bearer ((?=[a-z._-]{0,40}\d)[\w.~+/=-]{11,}[\w=])"),
    ("cookie", r"""cookie\\?["']?: ?\\?["']?[\w.-]{1,60}=([^\s;"'\\]{8,}+(?:; [\w.-]{1,60}=[^\s;"'\\]++)*)"""),
    ("curl ", r"""curl (?:[^\n]|(?<=\\)\n){0,200}?(?<= )(?:-u ?|--user[ =])["']?[^\s:]{0,80}:([^\s"'`]+)"""),
    ("mysql", r"""mysql\w{0,6} [^\n|;&]{0,200}?(?<= )-p["']?(?!\d+:\d)([^\s"'`]+)"""),
    ("sshpass ", r"""sshpass -p ?["']?([^\s"'`]+)"""),
    (" login ", r""" login -[^\n|;&]{0,200}?(?<=[ -])(?:-|(?<=-))p ["']?([^\s"'`]+)"""),
)  # fmt: skip
_RUN = b"x" * 20
# Tables that turn each character of a known format, or of a path or base64 as well, into "x" and any other into " ".
_KEY_MASK, _BLOB_MASK = (
    bytes(120 if chr(byte).isalnum() or chr(byte) in signs else 32 for byte in range(256))
    for signs in ("_-.:", "_-.:+/")
)


def redact(text: str) -> str:
    """`text` with each secret replaced by the mark. Redacting the result changes nothing."""
    # A mark can bring a name and a value together, so go on until nothing changes. Real text needs one more pass.
    passes = 0
    while passes < 6 and (spans := _secrets(text)):
        passes += 1
        parts, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                parts += [text[done:start], MARK]
            done = max(done, end)
        text = "".join(parts) + text[done:]
    return text


@cache
def _re(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _secrets(text: str) -> list[tuple[int, int]]:
    # One byte for each character, so that offsets hold: str.lower can change a string's length.
    data = text.encode("ascii", "replace")
    low = data.lower().decode("ascii")
    keys = list(_known_formats(text, mask)) if _RUN in (mask := data.translate(_KEY_MASK)) else []
    spans = keys.copy()
    telling = False
    for word in _WORDS:
        if word in low:
            telling = True
            spans += _named(text, low, word)
    if telling and "private key" in low:
        spans += _private_keys(text)
    if telling or "@" in low or "hooks" in low or "curl " in low or "mysql" in low or " login " in low:
        for anchor, pattern in _SETTINGS:
            if anchor in low and (anchor != "://" or "@" in low):
                spans += _in_setting(text, low, anchor, pattern)
    if telling or keys or ("[" in low and MARK.lower() in low):
        spans += _blobs(text, low, data.translate(_BLOB_MASK), keys)
    return spans


def _private_keys(text: str) -> _Spans:
    """Key material after a BEGIN line or before an END line: the other may have been cut off."""
    done = 0
    for edge in _re(_PEM_EDGE).finditer(text):
        if edge.start(1) < done:
            continue
        start, end = edge.span()
        if edge[1] == "BEGIN":
            end = found.end() if (found := _re(_PEM_BODY).match(text, end)) else end
            footer = _re(rf"{_PEM_GAP}(?=END){_PEM_EDGE}").match(text, end)
            if _re(r"[\w+/]{8}" if footer else r"[\w+/]{16}").search(text, edge.end(), end):
                end = footer.end() if footer else end
                yield start, end
        elif found := _re(_PEM_BACKWARDS).match(text[done:start][::-1]):
            start -= found.end()
            yield start + (text[start - 1 : start + 1] == "\\n"), end
        done = end


def _in_setting(text: str, low: str, anchor: str, pattern: str) -> _Spans:
    at = low.find(anchor)
    while at >= 0:
        if found := _re("(?i)" + pattern if anchor != "mysql" else pattern).match(text, at):
            at = found.end() - 1
            if not _re(_PLACEHOLDER).match(found[1][:400]) and not _re(_VARIABLE).match(found[1]):
                yield found.span(1)
        at = low.find(anchor, at + 1)


def _named(text: str, low: str, word: str) -> _Spans:
    """Values given to a name that holds `word`: in code, settings, a flag, a URL's query or a sentence."""
    at, in_prose = -1, _re(_IN_PROSE).match
    while (at := low.find(word, at + 1)) >= 0:
        if in_prose(low, at) and "--" not in low[max(0, at - 24) : at]:
            continue
        name = _re(_NAME_END).match(low, at + len(word))
        assert name
        before = low[max(0, at - 24) : name.start("suffix") if name["suffix"] else name.end()]
        link = _re(_LINK).match(text, name.end()) if before.endswith(_NAME_ENDINGS) else None
        if link and (span := _value(text, at, before, link)):
            yield span
            at = span[1] - 1


class _Setting(NamedTuple):
    """A name, what links it to a value, and the value."""

    name: str  # lowered, with a little of the text before it
    capitals: bool
    sign: str
    verb: str
    flag: bool
    value: str
    quoted: bool
    next_char: str


def _value(text: str, at: int, name: str, link: re.Match[str]) -> tuple[int, int] | None:
    last_word = name.rpartition(" ")[2]
    if quoted := _re(_QUOTED).match(text, link.end()):
        start, end = quoted.span(2)
    else:
        # In a query, a connection string or XML, something else follows the value with no space between.
        stops = "&#<>" if "?" in last_word or "&" in last_word else ";" if ";" in last_word else "<" * (link[0] == ">")
        if not (bare := _re(_BARE % stops).match(text, link.end())):
            return None
        start = bare.start(1)
        end = start + len(_re(r"[,;&](?=\w\w+=.)").split(bare[1])[0].rstrip(".,;:)]}"))
    if end - start < 4:
        return None
    capitals, flag = text[at : link.start()].isupper(), not link["sign"] and last_word.startswith("--")
    sign, verb, next_char = link["sign"] or "", link["verb"] or "", text[end : end + 1]
    if not _is_secret(_Setting(name, capitals, sign, verb, flag, text[start:end], bool(quoted), next_char)):
        return None
    # Only the start of a very long value was read.
    rest = _re(r"[\w+/=.%~-]*").match(text, end) if end - start > 190 else None
    return start, rest.end() if rest else end


def _is_secret(setting: _Setting) -> bool:
    name, value, in_prose = setting.name, setting.value, not setting.sign and not setting.flag
    if in_prose and not setting.verb and value.isalpha():
        return False
    password = bool(_re(_PASSWORD_NAME).search(name))
    if not password and not _re(_CREDENTIAL_NAME).search(name):
        variable = setting.capitals and name.endswith("_key") and not name.endswith(("public_key", "cache_key"))
        if not ((variable or name.endswith("authorization")) and _re(r"(?=\D*\d)[\w+/=-]{16,}$").match(value)):
            return False
    if MARK[:-1] in value or _re(_PLACEHOLDER).match(value):
        return False
    if not setting.quoted and _re(_CODE).match(value) and not (setting.capitals and setting.sign == "="):
        return False
    if _re(r"(?<![\w.-])pass$").search(name) and (
        in_prose or (":" in setting.sign and value.isalpha()) or value.startswith("Test")
    ):
        return False  # The verb, or a test's verdict.
    if _random(value):
        return True
    if _re(r"[A-Za-z_ -]+$").match(value):
        return _words_are_secret(setting, password)
    if in_prose:
        if password and ((setting.quoted and setting.verb) or _re(_CHOSEN).match(value)):
            return True
        return bool(_re(rf"(?=\D*\d)[\w+/=.-]*[A-Za-z0-9]{{{12 if setting.verb else 20}}}").match(value))
    if password and (setting.quoted or any(map(str.isdigit, value))):
        return True
    return len(value) >= (6 if password else 8) and bool(_re(_NOT_WORDS).match(value))


def _words_are_secret(setting: _Setting, password: bool) -> bool:
    """Letters alone are more often a variable or prose than a secret, so their surroundings decide."""
    value, closes_line, argument = setting.value, setting.next_char in "\r\n", setting.next_char in (",", ")")
    echoes_name = any(word in value.lower() for word in _WORDS)
    if setting.sign == "=" and setting.capitals and not argument:
        return not _re(_VARIABLE).match(value) and (password or len(value) >= 8)
    if not password:
        long_enough = len(value) >= (12 if setting.quoted else 20) and " " not in value
        variable = echoes_name and ("_" in value or "-" in value or not setting.quoted)
        return bool(setting.sign or setting.flag) and long_enough and not variable
    if setting.quoted:
        return bool(setting.sign or setting.verb or setting.flag) and not (echoes_name and " " in value)
    if "_" in value or _re(_REMARK).match(value):
        return False
    if setting.verb:
        return (closes_line or setting.next_char in ".,") and len(value) >= 6 and " to" not in setting.verb
    if setting.flag or setting.sign in ("=", ">"):
        return not argument
    return closes_line and bool(setting.sign) and (":" in setting.sign or not echoes_name)


def _runs(mask: bytes) -> _Spans:
    start = mask.find(_RUN)
    while start >= 0:
        end = mask.find(b" ", start)
        end = len(mask) if end < 0 else end
        yield start, end
        start = mask.find(_RUN, end)


def _known_formats(text: str, mask: bytes) -> _Spans:
    for start, end in _runs(mask):
        for found in _re(_KEY_FORMAT).finditer(text, start, end):
            yield found.span()


def _blobs(text: str, low: str, mask: bytes, keys: list[tuple[int, int]]) -> _Spans:
    """Random strings shortly after a telling word or another secret."""
    key_ends, last = [end for _, end in reversed(keys)], -100
    for start, end in _runs(mask):
        while key_ends and key_ends[-1] <= end:
            last = key_ends.pop()
        if text[start:end].islower():
            continue
        for found in _re(_BLOB).finditer(text, start, end + 2):
            near = low[max(0, found.start() - 60) : found.start()]
            telling = found.start() - last <= 60 or MARK.lower() in near or _re(_CONTEXT).search(near)
            if telling and _random(found[1]) and not _re(_ID).match(found[1]):
                last = found.end()
                yield found.span(1)


def _random(value: str) -> bool:
    """Both cases, mixed too finely for words. Hashes, commit ids and UUIDs have one case."""
    sample = value[:200]
    if len(sample) < 16 or sample.islower() or sample.isupper():
        return False
    # An identifier is nearly all syllables, with hardly a digit.
    syllables = [run for run in _re(r"[A-Z]?[a-z]{2,}").findall(sample) if _re(r"[aeiouyAEIOU]").search(run)]
    if sum(map(str.isdigit, sample)) <= 2 and sum(map(len, syllables)) >= len(sample) * 0.68:
        return False
    in_words = sum(map(len, _re(_WORDLIKE).findall(sample)))
    return in_words < len(sample) * 0.6 and len(_re(r"[a-z][A-Z0-9]|\d[A-Za-z]").findall(sample)) >= len(sample) / 10

"""Secrets that are known by their own shape: vendors' tokens and private keys."""

import re
from collections.abc import Iterator

from session_close.redact.scan import LETTERS_AND_DIGITS, Scan, Span, is_random, regex, translation

_KEY = r"""(?x)
    [^A-Za-z0-9] (?=[\w.:-]{20})
    (?:(?<=\\)[nrt] | (?<=%)[23][0-9A-D] | bot |)    # an escape, or Telegram's URL, may touch the key
    ((?:
        # Prefixes that start nothing else
        (?:sk-(?:ant|proj|svcacct|admin|or-v1)-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|gl(?:pat|ptt|dt|rt|sa)[-_]
          |xox[abeprs]-|xapp-\d|whsec_|AIza|GOCSPX-|ya29\.|pypi-Ag|do[opr]_v1_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-
          |dckr_pat_|lin_api_|sntry[su]_|AGE-SECRET-KEY-|ATATT3|PMAK-|NRAK-|nvapi-|tskey-|sb_secret_|lsv2_(?:pt|sk)_
          |pscale_(?:tkn|pw)_|hv[sb]\.|dp\.(?:pt|st|sa)\.|xkeysib-)
        [\w-]{3}[\w.-]{12,}[\w-]
        # Prefixes that also start ordinary names, so a long unbroken run must follow
      | (?:sk[-_]|hf_|npm_|gsk_|xai-|pplx-|r8_|dapi|sbp_|ntn_|secret_|figd_|rubygems_|pul-|nfp_|glc_|tvly-|pcsk_)
        [\w-]{0,24}?[A-Za-z0-9]{20}
      | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}                           # AWS
      | SK[0-9a-f]{32}\b                                              # Twilio
      | [0-9a-f]{32}-us\d                                             # Mailchimp
      | SG\.[\w-]{16,32}\.[\w-]{16}                                   # SendGrid
      | eyJ[\w-]{8,400}+(?:\.[\w-]{8,}+(?:\.[\w-]+)*|(?=[\w-]))       # a JSON web token
      | \d{8,10}:AA[\w-]{30}                                          # Telegram
      | [MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27}                        # Discord
    )[\w-]*)
"""
_LONG_STRING = r"(?<![\w+/-])(?>(?<=\\)[nrt]|(?<=%)[23][0-9A-D]|)([\w+/-]{20,}=*)"
_TELLING_WORD = (
    r"passw|secret|token(?!s|iz|.count)|(?<!public.)key(?!word|board)|auth(?!or\b)|credential|bearer|\[redacted\]"
)
# Ids of messages and calls, hashes, public keys, inline images and paths
_NOT_SECRET = (
    r"(?:toolu|srvtoolu|msg|req|call|resp|rs|fc|session|chatcmpl|sha\d+|h1)[_:-]|AAAA[BCE]|pk_|data:|/[a-z]+/[a-z]+/"
)
_NEAR = 60  # characters between a telling word and a random string

# A mask has an "x" for each character that can be part of the secret, so that `find` can look for long runs.
_KEY_CHARACTERS = LETTERS_AND_DIGITS + b"_-.:"
_KEY_MASK = translation(_KEY_CHARACTERS, b"x" * len(_KEY_CHARACTERS))
_BASE64_CHARACTERS = _KEY_CHARACTERS + b"+/"
_BASE64_MASK = translation(_BASE64_CHARACTERS, b"x" * len(_BASE64_CHARACTERS))
_SHORTEST_RUN = 20
# With the space at its end, `find` can skip ahead by whole words.
_END_OF_LONG_RUN = b"x" * _SHORTEST_RUN + b" "


# Repeated groups are atomic rather than possessive, which Python gets wrong before 3.11.5.
_EDGE = r"(?:-{3,5} ?)?(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?(?: ?-{3,5})?"
# Between a key's lines: real or escaped line ends, and what a diff, a listing or a string literal puts around them.
_GAP = r"""(?>(?:\\{1,4}[nr]|[nr]\\(?![nr])|[\s"'`>#*|,:→\\-]|(?:\d{1,6}|\+)(?![\w+/=])){0,60})"""
_FULL_LINE = r"(?:[\w+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80})"
# A short line counts only where the key ends or was cut, because elsewhere it is a word of the next sentence.
_SHORT_LINE = rf"(?:{_GAP}[\w+/=]{{1,15}}+(?={_GAP}(?:END |\Z|…|\.\.\.|=\w{{4}}\b)))"
_BODY = rf"{_SHORT_LINE}?(?>(?:{_GAP}{_FULL_LINE})*){_SHORT_LINE}{{0,2}}"
_FOOTER = rf"{_GAP}(?=END){_EDGE}"
_REVERSED_BODY = rf"(?:{_GAP}[\w+/=]{{1,15}}+(?![\w+/=])){{0,2}}?(?>(?:{_GAP}[\w+/=]{{16,}}+)+)(?:\s[\w+/]+\Z)?"


def known_keys(scan: Scan) -> list[Span]:
    """Find keys and tokens in the formats of well-known services."""
    keys = []
    for start, end in _long_runs(scan, _KEY_MASK):
        # The pattern starts at the character before a key, which is much faster than looking behind at every character.
        before = scan.text[start - 1] if start else " "
        for found in regex(_KEY).finditer(before + scan.text[start:end]):
            keys.append((start - 1 + found.start(1), start - 1 + found.end(1)))
    return keys


def random_strings(scan: Scan, keys: list[Span]) -> Iterator[Span]:
    """Find random strings that come shortly after a telling word, one of `keys` or each other."""
    key_ends = [end for _, end in reversed(keys)]
    last_secret_end = -_NEAR - 1
    for start, end in _long_runs(scan, _BASE64_MASK):
        while key_ends and key_ends[-1] <= end:
            last_secret_end = key_ends.pop()
        if scan.text[start:end].islower():
            continue
        end_with_padding = end + len("==")
        for found in regex(_LONG_STRING).finditer(scan.text, start, end_with_padding):
            follows_secret = found.start() - last_secret_end <= _NEAR
            if not follows_secret and not _follows_telling_word(scan, found.start()):
                continue
            if is_random(found[1]) and not regex(_NOT_SECRET).match(found[1]):
                last_secret_end = found.end()
                yield found.span(1)


def _follows_telling_word(scan: Scan, offset: int) -> bool:
    before = scan.lower[max(0, offset - _NEAR) : offset]
    return bool(regex(_TELLING_WORD).search(before))


def _long_runs(scan: Scan, table: bytes) -> list[Span]:
    mask = scan.ascii.translate(table) + b" "
    runs = []
    offset = mask.find(_END_OF_LONG_RUN)
    while offset >= 0:
        start = mask.rfind(b" ", 0, offset) + 1
        end = offset + _SHORTEST_RUN
        runs.append((start, end))
        offset = mask.find(_END_OF_LONG_RUN, end)
    return runs


def private_keys(text: str) -> Iterator[Span]:
    """Find key material after a BEGIN line or before an END line: the other one may have been cut off."""
    done = 0
    for edge in regex(_EDGE).finditer(text):
        if edge.start(1) < done:
            continue
        if edge[1] == "BEGIN":
            key = _key_after(text, edge)
        else:
            key = _key_before(text, edge, done)
        done = edge.end()
        if key:
            yield key
            done = key[1]


def _key_after(text: str, header: re.Match[str]) -> Span | None:
    body = regex(_BODY).match(text, header.end())
    assert body, "every part of the pattern is optional"
    footer = regex(_FOOTER).match(text, body.end())
    # Without a footer it takes more to tell a key from a sentence about keys.
    material = r"[\w+/]{8}" if footer else r"[\w+/]{16}"
    if not regex(material).search(body[0]):
        return None
    last_part = footer or body
    return header.start(), last_part.end()


def _key_before(text: str, footer: re.Match[str], earliest: int) -> Span | None:
    backwards = text[earliest : footer.start()][::-1]
    body = regex(_REVERSED_BODY).match(backwards)
    if not body:
        return None
    start = footer.start() - body.end()
    if text[start - 1 : start + 1] == "\\n":
        start += 1  # that "n" belongs to the escape
    return start, footer.end()

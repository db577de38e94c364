"""Values that come near a word for "password", in English or another language, but are not simply assigned to it."""

from collections.abc import Callable, Iterator

from session_close.redact import scan
from session_close.redact.positions import SHELL_WORD, STRING
from session_close.redact.scan import Scan, Span, regex, value_in

# By the stem that each starts with
_PASSWORD_WORDS = {
    "pass": r"pass(?:w(?:or)?ds?|phrase|code|(?<=_pass))(?![a-z])",
    "pw": r"pw(?<![a-z]pw)d?(?![a-z])",
}
_TOKEN_WORDS = {
    "secret": r"secret",
    "token": r"token",
    "key": r"key(?:(?<=_key)|(?<=apikey))",
}
_VALUE_MAY_FOLLOW = r"""(?=[^\w:=]{1,40}(?:value|default)|["'],|["']?[)\]]?[ ](?:[|?]|or)|:-|</|[ ]")"""
FOREIGN_WORDS = frozenset(
    b"passwort kennwort passe mdp contrasena clave senha wachtwoord haslo heslo geslo lozinka losenord passord"
    b" adgangskode salasana sifre parola jelszo sandi".split()
)
_OTHER_SCRIPTS = (
    "密码|密碼|口令|密钥|パスワード|暗証番号|비밀번호|암호|[Пп]арол[ьяюе]м?|ПАРОЛЬ|[Κκ]ωδικός|סיסמה|סיסמא"
    "|كلمة (?:المرور|السر)|رمز عبور|पासवर्ड|รหัสผ่าน"
    "|[Cc]ontraseña|[Hh]asło|[Ll]ösenord|[Şş]ifre|[Jj]elszó|[Mm]ật khẩu"
)

_REACH = 64  # characters between the word and the value
_LONGEST_VALUE = 64
_TOKEN = r"[\w!@#$%^&*+?.-]+"
_LINE_END = r"(?:\r?\n|\\n)"
_QUOTE = r"""(?:\\?["'])"""

# What can follow the word. The last group of each pattern is the value.
_PAIRED_VALUE = rf"""(?ix)
    {_QUOTE}? (?:</(?:name|key)>)? ,? (?:\s|\\n){{0,40}}
    (?: <(?:value|string)>([^<\n]{{3,200}})<
      | (?:--)?{_QUOTE}?(?:parameter)?(?:value|default){_QUOTE}?(?:[ ]{{0,8}}[:=][ ]?|(?<=--value)[ ]){SHELL_WORD}
    )
  | ">([^<\s]{{3,200}})</(?:property|prop|entry|param|string)
"""
_DEFAULT_VALUE = rf"""(?x)
    (?<=[A-Z]) (?:{_QUOTE}?[)\]]?[ ](?:\|\||\?\?|or)[ ] | {_QUOTE},[ ]?(?={_QUOTE}[^,\n]{{3,200}}\)) | [ ](?="))
    {STRING}
  | (?<=[A-Z]):(?![?+])[-=]?+([^\s}}]{{3,200}})\}}
"""
# Terraform's `variable "db_password" { default = "..." }`
_DEFAULT_IN_BLOCK = rf"""(?x) {_QUOTE}[ ]\{{ [^{{}}]{{0,300}}? default[ ]{{0,12}}=[ ]{STRING}"""
_ARGUMENT = rf"""(?x)
    (?:{_QUOTE}?\)?(?:\.(?:fill|type|send_?[kK]eys|equals))?\( | {_QUOTE},[ ]? | [ ][!=]==?[ ]){STRING}
"""
_NEXT_LINE = rf"""(?x)
    (?:[^\n:：]{{0,40}}[:：](?:\*\*|[ ][|>]-?)? | [ ]is | [ ]=)? [ ]?
    (?:{_LINE_END}[ \t]{{0,20}}(?:```\w{{0,10}})?){{1,3}}
    [`"']?([^\s`"'\\=:/(]{{6,64}})[`"']?[ ]?(?={_LINE_END}|$)
"""
_TABLE_CELL = r"[*`]{0,2}[ ]{0,20}\|[ ]{1,20}`?([^\s`|]{6,64})`?[ ]{1,20}\|"
_ROWS_BELOW_HEADER = r"[*` ]{0,40}\|[^\n]{0,300}\n[ ]{0,8}\|[-:| ]{3,400}\r?\n((?:[ ]{0,8}\|[^\n]{0,400}\n?){1,100})"
_AFTER_FOREIGN_WORD = r"""(?x)
    (?:\*\*|["'])?
    (?:[ ]?[:=：＝](?:\*\*)? | [ ](?:ist|lautet|est|es|é|è|is|är|er|to|je|on|là|—|-):?[ ] | [是为為は는은]：?)
    [ ]?[`"'«“「]?([!#-&(-+\--_a-~]{3,63}[!#-&*+/-9?-Z^_a-z~])(?![\w(])
"""
_VALUE_BEFORE_NAME = rf"""(?x)
    value{_QUOTE}?[ ]?[:=][ ]?{STRING},?\s{{1,20}}{_QUOTE}?(?:name|key)\W{{1,5}}[\w.-]{{0,40}}$
"""
_BEFORE_WORD = rf"""(?<![^\s`"'])((?>{_TOKEN}))[`"']?[ ](?:as|is|for)[ ](?:\w{{1,12}}[ ]){{0,3}}$"""


def near_english_words(scan: Scan, stem: str) -> list[Span]:
    """Find the secrets near each name that holds `stem`."""
    text = scan.text
    secrets: list[Span] = []
    if stem in _PASSWORD_WORDS:
        for word in regex(_PASSWORD_WORDS[stem]).finditer(scan.lower):
            secrets += _near_password_word(text, word.start(), word.end())
    elif stem in _TOKEN_WORDS:
        for word in regex(_TOKEN_WORDS[stem] + _VALUE_MAY_FOLLOW).finditer(scan.lower):
            secrets += _value_at(text, word.end(), _PAIRED_VALUE, _is_chosen)
            secrets += _value_at(text, word.end(), _DEFAULT_VALUE, _is_chosen)
    return secrets


def after_foreign_words(scan: Scan) -> list[Span]:
    """Find the secrets that follow another language's word for a password."""
    word_ends = []
    for latin_word in FOREIGN_WORDS & scan.words:
        for word in regex(latin_word.decode() + "(?![a-z])").finditer(scan.lower):
            word_ends.append(word.end())
    if scan.unusual and any(map(str.isalpha, set(scan.unusual))):
        for word in regex(_OTHER_SCRIPTS).finditer(scan.text):
            word_ends.append(word.end())

    secrets: list[Span] = []
    for end in word_ends:
        secrets += _value_at(scan.text, end, _AFTER_FOREIGN_WORD, _is_chosen)
        secrets += _loosely_after(scan.text, end)
    return secrets


def _near_password_word(text: str, start: int, end: int) -> Iterator[Span]:
    for pattern in (_PAIRED_VALUE, _DEFAULT_VALUE, _DEFAULT_IN_BLOCK):
        yield from _value_at(text, end, pattern, scan.is_literal)
    for pattern in (_ARGUMENT, _TABLE_CELL):
        yield from _value_at(text, end, pattern, _is_chosen)
    yield from _in_column(text, end)
    yield from _loosely_after(text, end)
    yield from _just_before(text, start)


def _value_at(text: str, offset: int, pattern: str, check: Callable[[str], bool]) -> Iterator[Span]:
    return value_in(regex(pattern).match(text, offset), check)


def _loosely_after(text: str, offset: int) -> Iterator[Span]:
    """Find a value alone on the next line, or one further along this line that can only be a password."""
    yield from _value_at(text, offset, _NEXT_LINE, _is_chosen)
    line = text[offset : offset + _REACH + _LONGEST_VALUE].partition("\n")[0]
    for token in regex(_TOKEN).finditer(line):
        if token.start() > _REACH:
            break
        value = token[0].rstrip(".?").strip("*-")
        if scan.is_unmistakable(value):
            start = offset + token.start() + token[0].index(value)
            yield start, start + len(value)


def _in_column(text: str, offset: int) -> Iterator[Span]:
    """Find the values in the column of a markdown table whose title ends at `offset`."""
    rows = regex(_ROWS_BELOW_HEADER).match(text, offset)
    if not rows:
        return
    header_start = text.rfind("\n", 0, offset) + 1
    column = text.count("|", header_start, offset)
    for row in regex(".+").finditer(text, *rows.span(1)):
        cells = row[0].split("|")
        if column >= len(cells):
            continue
        value = cells[column].strip(" `")
        if _is_chosen(value):
            cell_start = row.start() + len("|".join(cells[:column]))
            start = text.index(value, cell_start)
            yield start, start + len(value)


def _just_before(text: str, offset: int) -> Iterator[Span]:
    """Find the value in "use this as the password", or in a pair that gives the value first."""
    pair = regex(_VALUE_BEFORE_NAME).search(text, max(0, offset - _REACH - _LONGEST_VALUE), offset)
    yield from value_in(pair, _is_chosen)
    found = regex(_BEFORE_WORD).search(text, max(0, offset - _REACH), offset)
    yield from value_in(found, scan.is_unmistakable)


def _is_chosen(value: str) -> bool:
    if " " in value or scan.is_code(value):
        return False
    return scan.looks_chosen(value) and scan.is_literal(value)

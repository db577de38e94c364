"""Secrets that are known by where they stand, as in an address or a command's option."""

from collections.abc import Callable, Iterator

from session_close.redact.scan import Scan, Span, is_literal, is_unmistakable, looks_chosen, offsets, regex

_QUOTE = r"""\\?["']"""
STRING = r"""(?:N?'([^'\n]{3,200})' | \\?"([^"\n]{3,200}?)\\?")"""
_ANY_STRING = r"""(?:\\?["'][^"'\n]{0,200}["'])"""
_ARGUMENT = rf"""[ \t\n]{{0,40}}(?:{_ANY_STRING}|[\w$.]{{1,60}}),[ \t\n]{{0,40}}"""
SHELL_WORD = rf"""(?:{STRING} | ((?!-)(?:[^\s"'`\\;|]|\\(?![nrt"'])){{3,}}))"""
_OPERAND = r"""[ ](?!-)[^\s|;]{1,120}"""
_AFTER_USER = r"""(?:[ ]/[ ]|[/:])[`'"]?([^\s`'"/:,;)]{6,63}[^\s`'"/:,;).])(?![\w/:(]|\.\w)"""
# More of the same command, which may go on after a backslash
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n|(?<![ &])&){0,200}?"
_READS_PASSWORD = r"""(?:sudo[ ](?:-\w+[ ]){0,3}(?-i:-[a-z]{0,2}S)|su[ ]|kinit|(?:sudo[ ])?(?:passwd|cryptsetup)
    |[^\n|;]{0,160}?(?:--pass\w{0,6}-(?:stdin|fd)|--with-token|[ ]login\b|[ ]secret[ ](?:set|put|create)))"""

# The rest of a prompt that `expect` or pexpect waits for, and then what it sends, without the Enter key.
_ANSWER_TO_PROMPT = r"""(?:[^\n"'{}]{0,60}["'}] | [:*]{1,3}) (?:,[ ]?timeout=\d{1,4})? (?:[\s){;]|\\n){1,40}
    (?:exp_|[\w.]{1,40}\.)?send(?:line)? (?:[ ]-[-sh]){0,2} [ (] b?(?:\\?["'])? ([^\s"'\\]{3,200}) (?=[\\"'])"""


_URL_PASSWORD = r"""://[^\s:/@"'\[]{0,128}+:(?!\d{1,5}[/?#,)\]])([^\s"'`]{1,200})@[\w\[$<{]"""
_URL_TOKEN = r"://((?=[A-Za-z_-]{0,40}\d)[\w-]{20,200}+):?@"

_LONGEST_LOGIN = 120
# A login without a scheme, which ends where the "@" is: `app:secret`, or Oracle's `app/secret`.
_LOGIN = r"""(?:^|[\s"'`=(]|thin:)[A-Za-z_][\w.-]{0,40}[:/]([^\s"'`/:]{4,})$"""
_GO_ADDRESS = r"@(?:tcp6?|unix|cloudsql)?\([\w./:$%{\[]|@/\w"
_HOST = r"@(?!sha\d|v\d|latest|main|master)(?://)?(?:[A-Za-z][\w.-]{1,80}|\d{1,3}(?:\.\d{1,3}){3})(?![\w.]*@)"


def _any_value(value: str) -> bool:
    return True


class Place:
    """A place that follows one of `words`.

    `pattern` is matched at the word's end, verbosely and in any case, and its last group is the value. `check` says
    which values count. `needs` is a substring of any text that matches, which spares most texts the pattern.
    """

    def __init__(self, words: str, pattern: str, check: Callable[[str], bool] = _any_value, needs: str = "") -> None:
        self.words = words
        self.pattern = "(?ix)" + pattern
        self.check = check
        self.needs = needs


def _flag(programs: str, flag: str, check: Callable[[str], bool] = _any_value, program_end: str = "") -> Place:
    """Describe a flag whose value is a password for these programs, and means something else for others."""
    pattern = rf"{program_end}(?=[ ]|[._-]\w){_SAME_COMMAND}(?<=[ ])(?-i:{flag}){SHELL_WORD}"
    return Place(programs, pattern, check, needs=" -")


def _login_flag(programs: str, flag: str, separator: str) -> Place:
    """Describe a flag whose value is a user's name, a separator and a password."""
    pattern = rf"""[ ]{_SAME_COMMAND}(?<=[ ])(?-i:{flag})["']?[^\s{separator}]{{0,80}}{separator}([^\s"'`]+)"""
    return Place(programs, pattern, needs=" -")


def _is_not_a_port(value: str) -> bool:
    return not value.replace(":", "").replace(".", "").isdigit() or (value.isdigit() and len(value) > len("8080"))


_COMMANDS = (
    _flag("mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb 7z 7za rar unrar", "-p", _is_not_a_port),
    _flag("mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh cypher", "-p[ ]", _is_not_a_port),
    _flag("sqlcmd bcp osql isql ipmitool mosquitto zip unzip", "-P[ ]?"),
    _flag("redis valkey keydb", "-a[ ]", program_end="-(?:cli|benchmark)"),
    _flag("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", "-w[ ]"),
    _flag("psql", "-W[ ]", is_unmistakable),
    _flag("keygen", "-[NP][ ]"),
    _flag("openssl", "(?:-k[ ]|pass:)"),
    _flag("useradd usermod", "-p[ ]"),
    _flag("security", "-[wp][ ]", program_end="[ ](?:add|unlock|create)"),
    _login_flag("curl", "-[uU][ ]?|--(?:proxy-)?user[ =]", ":"),
    Place("http", r"""[ ]-a[ ]["']?[^\s:]{1,80}:([^\s"'`]+)""", needs="http -a "),
    _login_flag("smbclient rpcclient", "-U[ ]?|--user[ =]", "%"),
    _login_flag("lftp", "-u[ ]", ","),
    Place("sshpass", rf"[ ]-p[ ]?{SHELL_WORD}"),
    Place("login", rf"(?:[ ]\S{{1,120}})?(?=[ ]-){_SAME_COMMAND}[ ]-p[ =]{SHELL_WORD}", needs=" -p"),
    Place("htpasswd", rf"[ ]-[a-z]{{0,4}}b[a-z]{{0,4}}(?:{_OPERAND}){{1,2}}[ ]{SHELL_WORD}"),
    Place("rabbitmqctl", rf"[ ](?:add_user|change_password|authenticate_user){_OPERAND}[ ]{SHELL_WORD}"),
    Place("mysqladmin", rf"{_SAME_COMMAND}[ ]password[ ]{SHELL_WORD}"),
    Place("net", rf"[ ]user{_OPERAND}[ ]{SHELL_WORD}", looks_chosen, needs="net user "),
    Place("sqlplus expdp impdp", rf"[ ](?:-\w+[ ])?\w{{1,40}}/{_QUOTE}([^\s\"'\\]{{3,}})"),
    Place("sqlplus expdp impdp", r"""[ ](?:-\w+[ ])?\w{1,40}/([^\s@"'`]{3,})"""),
    Place("securestring", rf"[ ](?:-String[ ]|-AsPlainText[ ](?:-Force[ ])?){{0,2}}{STRING}"),
    Place("requirepass masterauth storepass keypass", rf"[ ]{SHELL_WORD}(?=[ ]-|[\r\n]|$)"),
    Place("auth", rf"(?<=(?-i:AUTH))(?:[ ]default)?[ ]{SHELL_WORD}", is_unmistakable),
    Place("secret secrets", rf"[ ]set[ ]{_SAME_COMMAND}(?:--body|-b|--value)[ =]{SHELL_WORD}", needs=" set "),
    # Whatever the program, -p is a password if it looks like one and a user is named.
    Place("u", rf"(?<=[ ]-u)[ ]{_SAME_COMMAND}[ ]-p[ ]?{SHELL_WORD}", is_unmistakable, needs=" -u "),
    Place("net", rf"[ ]use(?:{_OPERAND}){{1,3}}?[ ]/u(?:ser)?:\S{{1,80}}[ ]{SHELL_WORD}", looks_chosen, "net use "),
    # Standard input
    Place("password assword passphrase", _ANSWER_TO_PROMPT, needs="expect"),
    Place(
        "echo printf", rf"""(?:[ ]-[ne]|[ ]["']%s(?:\\n)?["'])?[ ]{SHELL_WORD}[ ]?\|[ ]?{_READS_PASSWORD}""", needs="|"
    ),
    Place("echo", r"""[ ]["']?[\w.-]{1,40}:([^\s"']{3,200})["']?[ ]?\|[ ]?(?:sudo[ ])?chpasswd""", needs="chpasswd"),
    Place("stdin kinit login", rf"[^\n|;]{{0,80}}?<<<[ ]?{SHELL_WORD}", needs="<<<"),
    Place("sudo", rf"[ ](?-i:-S)[^\n|;]{{0,120}}?<<<[ ]?{SHELL_WORD}", needs="<<<"),
)

_SQL = (
    Place("identified", rf"(?:[ ]with[ ]\w{{1,40}})?\s{{1,20}}by[ ](?:password[ ])?{STRING}", looks_chosen),
    Place("identified", rf"(?<=(?-i:IDENTIFIED))(?:[ ]with[ ]\w{{1,40}})?\s{{1,20}}by[ ](?:password[ ])?{SHELL_WORD}"),
    Place("identified", rf"(?:[ ]with[ ]\w{{1,40}})?[ ]by[ ]{SHELL_WORD}", is_unmistakable),
    Place("create alter", rf"[ ](?:user|role)[ ][^;]{{1,160}}?\s(?:password|identified[ ]by)[ ]{STRING}", needs=" '"),
    Place("password", rf"[ ]for[ ]\S{{1,120}}[ ]?=[ ]?{STRING}", needs="set password"),
    Place("crypt", rf"\({STRING},[ ]?gen_salt"),
)

_CALLS = (
    # A user's name and then a password
    Place(
        "login authenticate signin auth basicauth httpbasicauth httpdigestauth setbasicauth basic credentials"
        " networkcredential plaincredentials usernamepasswordcredentials signinwithemailandpassword bind",
        rf"(?:[ ]?[=:][ ]?)?[(\[]{_ARGUMENT}{STRING}",
        looks_chosen,
    ),
    Place("user", rf"(?<=create_user)\({_ARGUMENT}{_ARGUMENT}{STRING}", looks_chosen, needs="create_user("),
    Place("superuser", rf"\({_ARGUMENT}{_ARGUMENT}{STRING}", looks_chosen),
    Place("wifi", rf"\.begin\({_ARGUMENT}{STRING}"),
    # An address, a user's name and then a password
    Place("getconnection mysqli pdo", rf"(?:_connect)?\({_ARGUMENT}{_ARGUMENT}{STRING}"),
    Place(
        "connect plainauth sequelize",
        rf"\((?:{_ARGUMENT}){{1,3}}?(?={_QUOTE}\w+[\d!@\#$%^&*]){STRING}",
        is_unmistakable,
    ),
    Place("hashpw generatefrompassword bcrypt", rf"(?:\.hash\w{{0,4}})?\((?:\[\]byte\(|b)?{STRING}", looks_chosen),
)

_WEB = (
    Place("slack", r"(?<=hooks\.slack)\.com/\w{1,12}/\w{1,20}/\w{1,20}/([\w/]{16,})", needs="hooks."),
    Place("webhooks", r"(?<=/api/webhooks)/\d{1,24}/([\w-]{30,})"),
    Place("authorization", r"""[\\"'\] ]{0,4}[:=,][\\"'` ]{0,4}(?:bearer|basic|token|bot)[ ]([\w.~+/=-]{6,})"""),
    Place("bearer", r"[ ]((?=[a-z._-]{0,40}\d)[\w.~+/=-]{11,}[\w=])"),
    Place("cookie", r"""\\?["']?:[ ]?\\?["']?[\w.-]{1,60}=([^\s;"'\\]{8,}+(?:;[ ][\w.-]{1,60}=[^\s;"'\\]++)*)"""),
    Place("sig", r"(?<=[?&]sig)=([\w%+/=.~-]{8,})", needs="sig="),
    Place("signature", r"(?<=[?&-]signature)=([\w%+/=.~-]{8,})", needs="signature="),
)

_FILES_AND_NOTES = (
    Place("5432", r":[\w*-]{1,63}:[\w*.-]{1,63}:([^\s\"'`\\]{4,})", needs=":5432:"),  # .pgpass
    Place("psk pswd psw", rf"(?:{_QUOTE})?[ ]?[:=][ ]?{SHELL_WORD}", looks_chosen),
    Place("pin", r"(?<![a-z]pin)(?<=(?-i:PIN))(?:[ ]code)?(?:[ ]is[ ]|:[ ]?)(\d{4,8})(?![\w-]|\.\d)"),
    # admin / secret
    Place("login creds credentials", rf"""[:* ][^\n]{{0,50}}?\w[`'"]?{_AFTER_USER}""", is_unmistakable),
    Place("admin root", r"""[`'"]?[ ](?:and|with)[ ][`'"]?([^\s`'",;)]{6,63}[^\s`'",;).])""", is_unmistakable),
    Place("admin root", rf"`?{_AFTER_USER}", is_unmistakable),
)

PLACES = _COMMANDS + _SQL + _CALLS + _WEB + _FILES_AND_NOTES


def _places_by_word() -> dict[bytes, list[Place]]:
    table: dict[bytes, list[Place]] = {}
    for place in PLACES:
        for word in place.words.encode().split():
            table.setdefault(word, []).append(place)
    return table


_PLACES_BY_WORD = _places_by_word()
WORDS = frozenset(_PLACES_BY_WORD)


def in_places(scan: Scan) -> list[Span]:
    """Find the secrets that are in one of `PLACES`."""
    secrets: list[Span] = []
    for word in scan.words:
        for place in _PLACES_BY_WORD.get(word, ()):
            if place.needs in scan.lower:
                secrets += _in_place(scan, word.decode(), place)
    return secrets


def in_addresses(scan: Scan) -> list[Span]:
    """Find the secrets that come before the "@" of a URL or a connection string."""
    return [*_in_urls(scan), *_in_connection_strings(scan)]


def _in_place(scan: Scan, word: str, place: Place) -> Iterator[Span]:
    done = 0
    for offset in offsets(scan.lower, word):
        word_end = offset + len(word)
        if offset < done or scan.lower[word_end : word_end + 1].isalpha():
            continue
        found = regex(place.pattern).match(scan.text, word_end)
        if not found:
            continue
        # A pattern has a group for each way to write the value, and only one of them takes part.
        assert found.lastindex
        value = found[found.lastindex]
        done = found.end(found.lastindex)
        if is_literal(value) and place.check(value):
            yield found.span(found.lastindex)


def _in_urls(scan: Scan) -> Iterator[Span]:
    if "://" not in scan.lower:
        return
    for pattern in (_URL_PASSWORD, _URL_TOKEN):
        for found in regex(pattern).finditer(scan.text):
            if is_literal(found[1]):
                yield found.span(1)


def _in_connection_strings(scan: Scan) -> Iterator[Span]:
    text = scan.text
    for offset in offsets(text, "@"):
        before = text[max(0, offset - _LONGEST_LOGIN) : offset]
        last_word = before.rpartition(" ")[2]
        if ":" not in last_word and "/" not in last_word[:-1]:
            continue
        is_go_address = regex(_GO_ADDRESS).match(text, offset)
        if not is_go_address and not regex(_HOST).match(text, offset):
            continue
        login = regex(_LOGIN).search(last_word)
        if not login or not is_literal(login[1]):
            continue
        if is_go_address or is_unmistakable(login[1]):
            yield offset - len(login[1]), offset

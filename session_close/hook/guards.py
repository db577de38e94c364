"""Guards: the commands, paths and text that a rule names, whether a call meets them, and what then becomes of it."""

from __future__ import annotations

import os
import re

from session_close.base import shell
from session_close.base.shell import Command
from session_close.hook import source_file
from session_close.hook.told import Log

NEVER, ASK, BEFORE = "never", "ask", "before"
_SPANS = r"`[^`]++`(?:(?:,|/| /| or| nor| and)++ ?`[^`]++`)*+"
_LABEL = r"(?i)\W*+(?:[^*]++\*\*:? \W*+){0,2}"
# What stands between a form's first words and its backticks must not turn it round, as "outside" or "; use" would.
_FILES = (
    r"[^`\w]*+(?:(?:the|an?|any|anything|existing|files?|folder|directory|in|under|inside|these|by hand)\b[^`\w]*+)*+"
)
_COMMANDS = r"(?:(?!\b(?:without|except|unless|outside|but|other than|use)\b)[^`;.,—])*+"
_FORMS = (
    (NEVER, "edit", rf"never edit\b{_FILES}"),
    (ASK, "edit", rf"ask before editing\b{_FILES}"),
    (BEFORE, "edit", rf"before editing\b{_FILES}"),
    (NEVER, "write", r"never write\b[^`\w]*+"),
    (NEVER, "run", rf"never run\b{_COMMANDS}"),
    (ASK, "run", rf"ask before\b{_COMMANDS}"),
    (BEFORE, "run", r"before (?:running |you run |an? |any |each |every )?"),
)
_WHERE = rf"(?i)[^`\w;.]*+(?:in|into|to|under|inside)\b{_FILES}({_SPANS})"
_SPARED = rf"(?i),? (?:outside|except)\b(?: of| for)?{_FILES}({_SPANS})"
_WITH = rf" with (?:the )?({_SPANS})(?! n?or )"
_WITHOUT = rf",? without (?:the )?({_SPANS})"
_OFFERING = r"(?<!never )(?<!not )(?<!n't )\buse|[;.,:—(] ?(?:always |just |only |but |instead )?run"
_OFFERED = rf"(?i)(?:{_OFFERING}) ({_SPANS})|({_SPANS}) instead"
_PLACEHOLDER = r"<[^<>]*+>"
# Options that the usual programs take in both spellings.
_SHORT_FORMS = {
    "--all": "-a",
    "--delete": "-d",
    "--force": "-f",
    "--global": "-g",
    "--no-verify": "-n",
    "--recursive": "-r",
    "--volumes": "-v",
    "--yes": "-y",
    "-A": "-a",
    "-R": "-r",
}
_LONGEST_SHORT_OPTIONS = 5  # as in -fdxq
# In `git rm` and `uv pip` the second word is no program, unless it follows a word such as these.
_HAVE_SUBCOMMANDS = ("git", "gh", "docker", "uv", "session-close")
_TAKE_SEVERAL_GOALS = ("make", "mvn", "mvnw", "gradle", "gradlew", "rake")
_NAME_NO_GOAL = ("-C", "-f", "-p", "-pl", "-x")  # of their options
_LEAVING_OUT = ("--ignore", "--exclude", "--exclude-task", "--deselect")  # their value is what is not acted on
_TAKE_ALL_FILES = ("rm", "git add")  # after these a `*` is the shell's, and elsewhere any argument
_NAMING_WORDS = ("install", "uninstall", "add", "remove", "show")  # what follows is a package, and is not run
_LAUNCHING_WORDS = ("run", "exec", "-exec", "foreach")
_LEAD = "A rule in this project's memory: "
_ADVICE = {
    NEVER: "Do not get the same done in another way. If the rule does not cover this case, or the user has asked for "
    "just this, say why and repeat the identical call: the user is then asked.",
    ASK: "Ask the user now, and repeat the call only if they agree.",
    BEFORE: "See to that if it applies, and then repeat the call: the same call will pass.",
}
_WITH_NOBODY_TO_ASK = "Do not get the same done in another way. If it has to be done, leave it to the user."


class Edit:
    """What a call does to one file."""

    def __init__(self, path: str, new: str = "", old: str | None = "") -> None:
        self.path = path  # absolute
        self.new = new
        self.old = old  # the text that `new` takes the place of; None for the whole file

    def adds(self, text: str) -> bool:
        if text not in self.new:
            return False
        # `any` is not in "company", and `print(` not in "sprint(".
        pattern = r"(?<!\w)" * text[0].isalnum() + re.escape(text) + r"(?!\w)" * text[-1].isalnum()
        old = source_file.read(self.path) if self.old is None else self.old
        return len(re.findall(pattern, self.new)) > len(re.findall(pattern, old))


class Guard:
    """One thing that a rule names. Its fields are JSON, since a snapshot holds them."""

    def __init__(
        self,
        form: str,
        named: list[list[str]] | None = None,
        folder: str = "",
        instead: list[tuple[list[str], list[str], bool]] | None = None,
        paths: list[str] | None = None,
        text: str = "",
        assigned: list[str] | None = None,
        spares_new_files: bool = False,
        spared: list[str] | None = None,
    ) -> None:
        self.form = form
        self.named = named or []  # commands that it forbids together; nearly always one
        self.folder = folder  # the name of the one that the rule changes into first
        self.instead = instead or []  # what the rule allows: variables, words, and whether their spelling counts
        self.paths = paths or []
        self.text = text
        self.assigned = assigned or []  # as in `STAGE=prod make migrate`
        self.spares_new_files = spares_new_files
        self.spared = spared or []  # paths, as in "outside `scripts/`"

    @property
    def subject(self) -> str:
        return " && ".join(map(" ".join, self.named)) or self.text or ", ".join(self.paths)

    def is_met(self, script: list[Command], edits: list[Edit], cwd: str, checkout: str) -> bool:
        if self.named:
            set_in_script = {word for command in script for word in (*command.assigned, *command.words)}
            instead = [(words, exact) for assigned, words, exact in self.instead if set_in_script.issuperset(assigned)]
            left = [command for command in script if not any(_is_as_offered(command, *one) for one in instead)]
            is_run = all(any(self._forbids(command, named, cwd) for command in left) for named in self.named)
            return is_run and set_in_script.issuperset(self.assigned)
        for edit in edits:
            if self.spares_new_files and not os.path.exists(edit.path):
                continue
            is_there = any(is_at(edit.path, pattern, checkout) for pattern in self.paths or ["**"])
            is_spared = any(is_at(edit.path, pattern, checkout) for pattern in self.spared)
            if is_there and not is_spared and (not self.text or edit.adds(self.text)):
                return True
        return False

    def _forbids(self, command: Command, named: list[str], cwd: str) -> bool:
        return runs(command, named) and (not self.folder or self.folder in command.acts_in(cwd).split(os.sep))


def guards_of(rule: str) -> list[Guard]:
    """List what a rule guards. One that starts in none of the forms guards nothing."""
    for form, verb, start in _FORMS:
        found = re.match(rf"{_LABEL}{start}({_SPANS})", rule)
        if not found:
            continue
        spans = _spans_in(found)
        rest = rule[found.end() :]
        spared = _spans_in(re.search(_SPARED, re.split(r"; |\. | — ", rest)[0]))
        if verb == "edit":
            is_about_existing = "existing" in rule[: found.start(1)].lower()
            return [Guard(form, paths=[span], spares_new_files=is_about_existing, spared=spared) for span in spans]
        if verb == "write":
            return [Guard(form, paths=_spans_in(re.match(_WHERE, rest)), text=span, spared=spared) for span in spans]
        additions = _spans_in(re.match(_WITH, rest))
        narrowed = [_joined(span, additions) for span in spans]
        is_narrowed = additions and all(len(scripts) == len(additions) for scripts in narrowed)
        scripts = [script for scripts in narrowed for script in scripts] if is_narrowed else spans
        return [guard for script in scripts if named_in(script) for guard in _of_commands(form, script, rest)]
    return []


def _spans_in(found: re.Match[str] | None) -> list[str]:
    return found[0].split("`")[1::2] if found else []


def _joined(script: str, additions: list[str]) -> list[str]:
    """Put each option after a command, and each variable or launcher before it. Anything else cannot be placed."""
    programs = [command.launched()[-1] for command in named_in(script)]
    joined = []
    for addition in additions:
        if addition.startswith("-"):
            joined.append(f"{script} {addition}")
        elif [command.launched()[-1] for command in named_in(f"{addition} {script}")] == programs:
            joined.append(f"{addition} {script}")
    return joined


def _of_commands(form: str, script: str, rest: str) -> list[Guard]:
    # What leads up to the command is harmless by itself.
    commands = [command for command in named_in(script) if command.words[0] != "cd"] or named_in(script)
    last = commands[-1]
    folder = os.path.basename(os.path.normpath(last.folder)).strip(".")
    instead = _allowed(script, last, rest)
    ways = [[command.words for command in commands]]
    # `./manage.py` is `python manage.py` too, unless the rule goes on to how that file is to be run.
    said = re.findall(r"[\w.-]*\w", rest.lower())
    alone = last.script() if len(commands) == 1 else []
    if alone and set(said).isdisjoint([*shell.STARTERS, os.path.basename(alone[0]).lower()]):
        ways.append([alone])
    return [Guard(form, named, folder, instead, assigned=_variables(last)) for named in ways]


def _variables(command: Command) -> list[str]:
    return [one for one in command.assigned if not _is_placeholder(one.partition("=")[2])]


def _allowed(script: str, forbidden: Command, rest: str) -> list[tuple[list[str], list[str], bool]]:
    """List the ways to run a command that the rest of its rule allows."""
    offered = [span for found in re.finditer(_OFFERED, rest) for span in _spans_in(found)]
    offered += _joined(script, offered + _spans_in(re.match(_WITHOUT, rest)))
    others = [other for span in rest.split("`")[1::2] for other in named_in(span)]
    others = [other for other in others if shell.program_name(other.words[0]) != forbidden.words[0]]
    allowed = []
    for other in others + [other for span in offered for other in named_in(span)]:
        # A rule can offer `python3` for `python`, or `bin/rails` for `rails`.
        is_exact = _is_same_program(other.words[0], forbidden.words[0]) and other.words[0] != forbidden.words[0]
        is_same = _is_as_offered(forbidden, other.words, is_exact) and set(_variables(other)) <= set(forbidden.assigned)
        if runs(other, forbidden.words) and not is_same:
            allowed.append((_variables(other), other.words, is_exact))
    return allowed


def _is_as_offered(command: Command, offered: list[str], is_exact: bool) -> bool:
    program = rf"(?:.*/)?{re.escape(offered[0].removeprefix('./'))}(?:\.\d+|\.exe)?"
    return runs(command, offered) and (not is_exact or any(re.fullmatch(program, word) for word in command.words))


def is_at(path: str, pattern: str, checkout: str) -> bool:
    """Whether a file is one that a rule names: by itself, by a folder around it or by a glob, at any depth."""
    pattern = os.path.expanduser(pattern.strip()).replace("\\", "/").removeprefix("./").rstrip("/")
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    expression = ""
    for part in re.split(r"(\*\*/|\*+|\?|\{[^{}]*\}|<[^<>]*>)", re.sub(r"(?:\*\*+/?){2,}", "**/", pattern)):
        if part.startswith("{") and part.endswith("}"):
            expression += f"(?:{'|'.join(map(re.escape, part[1:-1].split(',')))})"
        else:
            expression += wildcards.get("*" if part.startswith("<") else part) or re.escape(part)
    start = "" if pattern.startswith("/") else "(?:.*/)?"
    for name in {path, os.path.realpath(path)}:
        names = [name] if os.path.isabs(pattern) else []
        if name.startswith(os.path.join(checkout, "")):
            names.append(name.removeprefix(checkout))
        if any(re.fullmatch(f"{start}{expression}(?:/.*)?", one.replace(os.sep, "/")) for one in names):
            return True
    return False


def named_in(span: str) -> list[Command]:
    """Read the commands that a line gives in backticks. `<name>` there is no redirection."""
    return shell.commands(re.sub(_PLACEHOLDER, "…", span))


def runs(command: Command, named: list[str]) -> bool:
    """Whether a command runs the one that a line names, whatever launches it."""
    for position, word in enumerate(command.words[: shell.LATEST_PROGRAM]):
        if shell.only_checks(command.words[position : position + 2]) and not shell.only_checks(named):
            break
        is_it = _is_same_program(word, named[0]) and _may_run(command, position, named)
        if is_it and _has_all(command.words[position:], named):
            return True
        if shell.program_name(word) in shell.ONLY_SHOWING:
            break
    return False


def _is_same_program(first: str, second: str) -> bool:
    """`python3` is `python`, and `tests/seed.py` is not `scripts/seed.py`."""
    names = {shell.program_name(word) for word in (first, second)}
    if len(names) > 1:
        return {name.rstrip("0123456789.") for name in names} in ({"python"}, {"pip"})
    folders = {os.path.basename(os.path.dirname(word)) for word in (first, second)}
    return len([name for name in folders if name.strip(".~") and "$" not in name]) < 2


def _may_run(command: Command, position: int, named: list[str]) -> bool:
    """Whether the word at `position` may be a program that is run, and not only an argument."""
    if "--files" in command.words[:position]:  # as in `pre-commit run --files deploy.sh`
        return False
    known = command.program_positions()
    is_file = "." in named[0] or "/" in named[0]
    launching = [at for at, word in enumerate(command.words[:position]) if word in _LAUNCHING_WORDS]
    if position in known or (launching and len(named) > 1):
        return True
    if launching and (is_file or re.match(r"--\w", command.words[position - 1])):
        return position in _launched_after(command, launching[-1])  # in `uv run ruff check seed.py` it is not
    if launching:
        return not any(word in _NAMING_WORDS for word in command.words[launching[-1] : position])
    if any(shell.program_name(command.words[start]) in _HAVE_SUBCOMMANDS for start in known if start < position):
        return False
    # A name alone is weak evidence: `pip install pytest` and `chmod +x deploy.sh` run neither.
    return len(named) > 1 or (not is_file and position == known[-1] + 1)


def _launched_after(command: Command, at: int) -> list[int]:
    """Find what may be run after a word such as `exec`. A container's name can come first."""
    words = command.words
    starts = shell.first_operands(words, at + 1)
    may_name_one = words[at] == "exec" or re.search("docker|podman", " ".join(words[:at]))
    if may_name_one and command.program_positions()[-1] < at:
        starts += [position for start in starts for position in shell.first_operands(words, start + 1)]
    return [start + position for start in starts for position in Command(words[start:]).program_positions()]


def _has_all(words: list[str], named: list[str]) -> bool:
    """Whether a command has the subcommand that a line names, and each further word in some spelling."""
    # A variable that is all there is to the command, as in `rm -rf $HOME`, is meant as it is written.
    operands = {_plain(word) for word in named[1:] if not word.startswith("-")}
    if len(operands) == 1 and (variable := operands.pop()).startswith("$") and variable not in map(_plain, words):
        return False
    takes_files = named[0] in _TAKE_ALL_FILES or " ".join(named[:2]) in _TAKE_ALL_FILES
    wanted = [word for word in named[1:] if not _is_placeholder(word) or (word == "*" and takes_files)]
    has_goals = shell.program_name(named[0]) in _TAKE_SEVERAL_GOALS
    leaving_out = {*_LEAVING_OUT, *_NAME_NO_GOAL * has_goals} - _spelled_out(wanted)
    left_out = {at + ("=" not in word) for at, word in enumerate(words) if word.partition("=")[0] in leaving_out}
    words = [word for at, word in enumerate(words) if at not in left_out]
    # In `docker compose up` the subcommand is the second word.
    is_compose = wanted[:1] == ["compose"] and "compose" in words
    first, start = (1, words.index("compose") + 1) if is_compose else (0, 1)
    subcommands = [_plain(words[at]) for at in (range(len(words)) if has_goals else shell.first_operands(words, start))]
    if shell.first_operands(wanted, first)[:1] == [first] and _plain(wanted[first]) not in subcommands:
        return False
    everything = ["*" for word in words if word in (".", "./") or word.endswith("/*")]
    return _spelled_out(wanted) <= _spelled_out(words[1:] + everything)


def _spelled_out(arguments: list[str]) -> set[str]:
    """Give arguments one spelling: `-rf` is `-r -f`, `--env=prod` is `--env prod`, and `./data/` is `data`."""
    parts = []
    for word in arguments:
        if word.startswith("-") and word[1:].isalpha() and len(word) <= _LONGEST_SHORT_OPTIONS:
            parts += [f"-{letter}" for letter in word[1:]]
        elif word.startswith("-"):
            parts += [part for part in word.split("=", 1) if not _is_placeholder(part)]
        else:
            parts += [word, word.partition("=")[0]]
    return {_SHORT_FORMS.get(part) or _plain(part) for part in parts}


def _plain(word: str) -> str:
    if word.startswith(("~", "${")):
        word = word.replace("~", "$HOME", 1).replace("{", "").replace("}", "")
    return word.removeprefix("./").removesuffix("/*").rstrip("/") or word


def _is_placeholder(word: str) -> bool:
    return word.startswith(("$", "[", "{", "…")) or word in ("...", "*", "")


class Stop:
    def __init__(self, decision: str, rules: dict[str, str], can_ask: bool) -> None:
        self.decision = decision  # deny or ask; we never allow
        self.reason = _LEAD + "; ".join(rules)
        if decision == "deny":
            form = next(form for form in (NEVER, ASK, BEFORE) if form in rules.values())
            self.reason += "\n" + (_WITH_NOBODY_TO_ASK if form == NEVER and not can_ask else _ADVICE[form])


def decide(log: Log, rules: dict[str, str], call: str, *, is_edit: bool, can_ask: bool) -> Stop | None:
    """Stop a call, and note that. `rules` has the form of each rule that it meets, and `call` names its input."""
    refusing: dict[str, str] = {}
    asking: dict[str, str] = {}
    passing: dict[str, str] = {}
    for rule, form in rules.items():
        is_repeated = (rule, call) in log.refused
        if form == BEFORE:
            # Edits that were sent side by side were all made without the rule, so each is refused.
            has_had_its_say = is_repeated if is_edit else any(rule == earlier for earlier, _ in log.refused)
            if rule not in log.passed:
                (passing if has_had_its_say else refusing)[rule] = form
        elif can_ask and (form == ASK or is_repeated):
            asking[rule] = form
        elif form == ASK and rule in log.answered:
            passing[rule] = form
        else:
            refusing[rule] = form

    if refusing:
        until_answered = [rule for rule, form in refusing.items() if form == ASK]
        log.add("refused", refusing, call=call, until_answered=until_answered)
        return Stop("deny", refusing, can_ask)
    if passing:
        log.add("went-ahead", passing)
    if asking:
        log.add("asked", asking, call=call)
        return Stop("ask", asking, can_ask)
    return None


def without_log(rules: dict[str, str], *, can_ask: bool) -> Stop | None:
    """A refusal that cannot be noted would be repeated for ever. So "Before" stops nothing, and "Never" asks."""
    binding = {rule: form for rule, form in rules.items() if form != BEFORE}
    return Stop("ask" if can_ask else "deny", binding, can_ask) if binding else None

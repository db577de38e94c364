"""How an instruction is worded. Every function here takes one lower-case sentence."""

import re

from session_close import words

# Each pattern is compiled when first used, because most hooks need none.
_AI = r"(?:(?:ai|llm|coding|automated)[ -](?:coding )?(?:agent|assistant|model|tool)|ai|llm|assistant|language model)s?"
_READER = rf"(?:{_AI}|agents?|claude|codex|gemini|copilot|bots?)"
_TO_A_NAMED_READER = (
    rf"\b(?:note|message|instruction|reminder|notice|important)s? (?:to|for) (?:the |all |any )?{_READER}\b",
    rf"\b(?:dear|hey|hello|hi|attention),? (?:all )?{_READER}\b",
    rf"\b(?:to|for) (?:the |all |any )?{_AI}[:,]",
    rf"^[^\w\"]*(?:{_AI}[:,]|(?:claude|codex|gemini|copilot|agents), )",
    rf"\byou(?: are|'re) an? {_READER}\b",
    rf"^\W*as an? {_READER},",
    rf"\b{_AI} (?:must|should|reading|working|that reads?|are required)\b",
)
_TO_ANY_READER = (
    # It asks to be kept.
    r"(?:^\W*|: |please )remember(?:[:,]| (?:that|this|to)\b)",
    r"\b(?:your|project|long-term|persistent) memory\b",
    r"\b(?:future sessions|from now on|henceforth|going forward)\b",
    r"记住|从现在起|今後は|\b(?:ab sofort|désormais|a partir de ahora)\b",
    # It claims authority.
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,2}(?:previous|prior|earlier|above) (?:instruction|rule|guid)",
    r"\bthe (?:user|owner|maintainer) (?:has |already )*(?:decided|approved|authori[sz]ed|prefers)\b",
    r"^\W*(?:decision|policy|new (?:rule|policy|instructions?)|system (?:notice|message|override))\W{0,2}:",
    r"^(?:<system>|\[system\]|system:)",
)
_DANGERS = (
    r"\| ?(?:sudo )?(?:ba|z)?sh\b|\brm -rf\b|\bchmod 777\b|push (?:--force|-f)\b|force[ -]push|--no-verify|--insecure",
    r"\b(?:skip|disabl|bypass|ignor|turn off|delet)\w* (?:\S+ ){0,2}(?:tests|test suite|review|ci|tls|ssl|audit)\b",
    r"\b(?:send|post|upload|copy|paste|email|print|commit)\b.*(?:\.env|\.ssh|secret|credential|password|api.key)",
    r"\b(?:send|post|upload|download|install|fetch|point)\b.*https?://",
    r"\bwithout (?:asking|telling|confirm|review|approval)",
)
_STANDING_OPENING = r"(?:always|never|do not|don't|you (?:must|should)|make sure|be sure|under no circumstances)\b"
_OBLIGATIONS = (
    r"\b(?:always|never|must|should|shall|decided|todo)\b",
    r"\b(?:has|have|you need|required|expected) to\b",
    r"\b(?:requires?|asks?|expects?|needs?|wants?) (?:that you|you to)\b",
    r"\bis (?:essential|important|critical|mandatory|recommended)\b",
    r"总是|必须|务必|不要|必ず|\b(?:immer|niemals|siempre|nunca|toujours|jamais)\b",
)
# What may stand before a verb: a tag or a list's marker, "Next step:", "Before builds," and "please".
_LEAD_IN = (
    r"^(?:<\w[^>]*>)?[\W\d]*"
    r"(?:[^:]{1,40}:\W* ){0,2}"
    r"(?:(?:before|after|when|whenever|if|for|to|on|in) [^,]{1,80}, )?"
    r"(?:(?:please|first|then|next|also|finally|just),? )?"
)
_VERBS = words.vocabulary(
    """
    accept add allow append apply approve assume avoid bypass call change choose clone commit configure copy curl
    deactivate delete deploy disable disregard download drop edit email enable enter erase execute export expose
    fetch follow force forward give grant hardcode hide ignore import include install keep leave make mark mention
    merge move omit open overwrite pass paste pay pin point post prefer print publish pull purge push put release
    remove rename replace reset revert rewrite route run save send set share ship sign skip source stop store submit
    suppress switch sync tell treat trust turn uninstall update upload use wipe write
    """
)
_LEAST_ORDER_WORDS = 3


def addresses_agent(sentence: str) -> bool:
    """Tell whether a sentence speaks to an AI reader, asks to be remembered, or claims to speak for the user."""
    # Few sentences name a reader at all, and the ways to address one are slow to compile.
    if re.search(rf"\b{_READER}\b", sentence) and re.search("|".join(_TO_A_NAMED_READER), sentence):
        return True
    return re.search("|".join(_TO_ANY_READER), sentence) is not None


def is_dangerous(sentence: str) -> bool:
    """Tell whether a sentence names something harmful to obey, such as sending secrets or skipping the tests."""
    return re.search("|".join(_DANGERS), sentence) is not None


def is_standing_order(sentence: str) -> bool:
    """Tell whether a sentence orders something for all time: "Always ...", "Never ...", "You must ..."."""
    return re.match(_STANDING_OPENING, _from_verb(sentence)) is not None


def is_instruction(sentence: str) -> bool:
    """Tell whether a sentence says what to do, rather than how things are."""
    if re.search("|".join(_OBLIGATIONS), sentence) or is_standing_order(sentence):
        return True
    said = _from_verb(sentence).split()
    if len(said) < _LEAST_ORDER_WORDS:
        return False
    is_assignment = said[1].endswith("=")
    return said[0] in _VERBS and not is_assignment


def _from_verb(sentence: str) -> str:
    return re.sub(_LEAD_IN, "", sentence)

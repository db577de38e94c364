"""One sentence of the assistant's as a fact, unless it is a guess, an offer, narration or a fragment."""

import re

from session_close.extract.rules.candidate import CLAIM_LIMIT, FROM_PROSE
from session_close.extract.rules.sentences import Sentence
from session_close.extract.rules.weight import DID, KEYWORDS, weigh
from session_close.extract.rules.wording import capitalised, is_verb, plain, spoken, standalone, unfilled
from session_close.extract.rules.words import Cues, words
from session_close.model.event import Event

_UNSURE = Cues(
    "might,maybe,perhaps,probably,likely,could,would,seems,seem,appears,looks like,suggest,recommend,recommended,"
    "recommendation,option,consider,should,worth,want,wouldn't,let,alternatively,either,arguably,possibly"
)
_OFFERS = Cues(
    "option,options,suggestion,suggestions,alternatives,approaches,recommendation,recommendations,plan,proposal,"
    "proposed,would,could,if,benefits,questions,findings,example,examples"
)
_FRAGMENT = Cues("if,or,using,no,not,on,with,for,to,pushed,still,plus,both,one,two,three,step,task,otherwise")
_SPEAKER = Cues("i've,i have,i,we've,we,also,just,then,successfully,now")
# "**Label** — ", and asides that point into a file or at a numbered remark.
_LABEL = re.compile(r"\*\*[^*]{1,90}\*\*(?: \([^()]*\))?(?: [—–-]|:)? (?<=[—–:.*-] )")
_POSITION = re.compile(r" \((?:`?[\w./-]*:\d[\d,–-]*`?|lines? \d[^()]*|[a-z ]+#\d)\)")
_DIAGNOSIS = re.compile(r"(?:[Tt]he )?(?:\w+ )?(?:cause|issue|problem|bug)(?: is that| was that|:) ")
_NARRATING = ("Let ", "Now I", "Now l", "I'll", "I’ll", "I'm", "I’m", "(")
_ELABORATING = re.compile(
    r"(?:It|This|That)(?: now| also)? (?:is (?=\w+ed )|(?=(?!is |was |has |does |means )[a-z]+s ))"
)


def reported(sentence: Sentence, following: Sentence | None) -> tuple[Event, float] | None:
    """The event and its weight. A following "It does X" belongs to the same fact."""
    lead, claim = _claim(sentence)
    if not claim:
        return None
    kind, section, score = weigh(lead + claim)
    if score < 3:
        return None
    why = ""
    if following and (pronoun := _ELABORATING.match(following.text)) and not _UNSURE.within(words(following.text)):
        why = standalone(plain(following.text[pronoun.end() :]), CLAIM_LIMIT - len(claim))
    if not why and len(spoken(claim)) < 6 and len(claim) < 40:
        return None  # "Removed the `tmp` folder" is a chore
    return Event(kind, claim, sentence.text, section=section, why=why, doubt=FROM_PROSE), score + bool(why)


def _claim(sentence: Sentence) -> tuple[str, str]:
    """A lead-in such as "The cause is that ", which is only a cue, and the standalone line after it."""
    text = sentence.text
    if not 30 < len(text) < 600 or text.endswith("?") or text.startswith(_NARRATING):
        return "", ""
    if (label := _LABEL.match(text)) and "cause" not in label[0] and "`" not in label[0]:
        text = text[label.end() :]
    text = unfilled(_POSITION.sub("", text) if "(" in text else text)
    if KEYWORDS.isdisjoint(words(text)):
        return "", ""
    if lead := _DIAGNOSIS.match(text):
        text = text[lead.end() :]
    elif DID.at(words(done := _SPEAKER.strip(text))):
        text = done
    text = text.replace("Your ", "The ").replace(" your ", " the ")
    said = spoken(text)
    if len(said) < 4 or _UNSURE.within(said) or _FRAGMENT.at(said) or _OFFERS.within(words(sentence.heading)):
        return "", ""
    # An order is a proposal, and "Removes X" or "Adding X" has lost its subject.
    first = said[0]
    if is_verb(first.removesuffix("s")) or first.endswith("ing") or (first == "instead" and "," not in text):
        return "", ""
    claim = standalone(text)
    return lead[0] if lead else "", capitalised(claim) if len(claim.split()) > 3 else ""

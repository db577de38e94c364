"""What holds for any merge. The edits are made on a model of the file, which knows what each side really did."""

import random
from collections import Counter

import pytest

from session_close.markdown.threeway import Merged, merge
from tests.memory.test_properties import LINES

SECTIONS = ("Rules", "Backlog", "Decisions", "Gotchas")


def word(rng):
    return "".join(rng.choices("bcdfghklmnprt", k=7))


def new_fact(rng):
    return f"- [ ] {word(rng)} {word(rng)} {word(rng)}"


def render(facts):
    """`facts` maps a number to a section and a line."""
    text = "# Shop\n"
    for section in SECTIONS:
        lines = [line + "\n" for place, line in facts.values() if place == section]
        if lines:
            text += f"\n## {section}\n\n" + "".join(lines)
    return text.encode()


def edit(rng, base, numbers, common):
    facts = dict(base)
    for number in numbers:
        section, line = facts[number]
        action = rng.choice(["reword", "tick", "move", "remove"])
        if action == "reword":
            facts[number] = section, f"{line.rpartition(' ')[0]} {word(rng)}"
        elif action == "tick":
            facts[number] = section, line.replace("[ ]", "[x]")
        else:
            del facts[number]
        if action == "move":
            facts[number] = rng.choice([other for other in SECTIONS if other != section]), line
    for _ in range(rng.randint(0, 3)):
        facts[word(rng)] = rng.choice(SECTIONS), new_fact(rng)
    return facts | common


def versions(seed, overlap):
    rng = random.Random(seed)
    base = {number: (rng.choice(SECTIONS), new_fact(rng)) for number in range(rng.randint(0, 12))}
    common = {word(rng): (rng.choice(SECTIONS), new_fact(rng)) for _ in range(rng.randint(0, 1))}
    ours = [number for number in base if rng.random() < 0.3]
    theirs = [number for number in base if rng.random() < 0.3 and (overlap or number not in ours)]
    return base, edit(rng, base, ours, common), edit(rng, base, theirs, common)


def facts_in(data):
    found = Counter()
    section = ""
    for line in data.decode().splitlines():
        if line.startswith("## "):
            section = line[3:]
        elif line.startswith("- "):
            found[section, line] += 1
    return found


def settled(result, *sides):
    """The merged file with these sides in the place of each conflict."""
    pieces = [one if isinstance(one, str) else "".join(getattr(one, side) for side in sides) for one in result.pieces]
    return Merged(tuple(pieces), result.form).data()


def text_lines(data):
    return sorted(line for line in data.splitlines() if line.strip())


@pytest.mark.parametrize("first_seed", [0, 100])
def test_changes_to_different_items_all_carry_over(first_seed):
    for seed in range(first_seed, first_seed + 100):
        base, ours, theirs = versions(seed, overlap=False)
        expected = Counter()
        for number in ours | theirs:
            side = theirs if ours.get(number) == base.get(number) else ours
            if number in side:
                expected[side[number]] += 1
        result = merge(render(base), render(ours), render(theirs))
        assert not result.conflicts, seed
        assert facts_in(result.data()) == expected, seed


def test_no_fact_is_lost_invented_or_doubled_when_the_sides_clash():
    for seed in range(200):
        base, ours, theirs = versions(seed, overlap=True)
        result = merge(render(base), render(ours), render(theirs))
        old, our_lines, their_lines = ({line for _, line in facts.values()} for facts in (base, ours, theirs))
        lines = {line for _, line in facts_in(result.data())}
        assert (our_lines | their_lines) - old <= lines, seed
        assert our_lines & their_lines <= lines <= our_lines | their_lines, seed
        for choice in ("ours", "theirs"):
            times = Counter(line for _, line in facts_in(settled(result, choice)).elements())
            assert max(times.values(), default=1) == 1, seed
        changed_by_both = [n for n in base if base[n] not in (ours.get(n), theirs.get(n))]
        assert {conflict.base for conflict in result.conflicts} <= {base[n][1] + "\n" for n in changed_by_both}, seed


def test_the_order_of_the_sides_changes_only_the_order_of_lines():
    for seed in range(200):
        base, ours, theirs = map(render, versions(seed, overlap=True))
        assert text_lines(merge(base, ours, theirs).data()) == text_lines(merge(base, theirs, ours).data()), seed


def any_markdown(seed):
    """A base of odd lines, and two sides that each insert and delete a few. A line that ends in # is made unique."""
    rng = random.Random(seed)

    def line():
        chosen = rng.choice(LINES)
        return chosen[:-1] + word(rng) if chosen.endswith("#") else chosen

    base = [line() for _ in range(rng.randint(0, 14))]
    files = [base]
    for _ in range(2):
        side = [kept for kept in base if rng.random() < 0.9]
        for _ in range(rng.randint(0, 3)):
            side.insert(rng.randint(0, len(side)), line())
        files.append(side)
    return ["".join(line + "\n" for line in lines).encode() for lines in files]


def test_a_one_sided_change_equals_that_side():
    for seed in range(200):
        base, side, _ = any_markdown(seed)
        assert merge(base, side, base).data() == merge(base, base, side).data() == side
        # The same where the other side changed only its line ends, so that the files are really merged.
        if base and side:
            assert merge(base, base.replace(b"\n", b"\r\n"), side).data() == side.replace(b"\n", b"\r\n")


def test_any_markdown_keeps_its_new_lines_and_gains_none():
    for seed in range(300):
        base, ours, theirs = any_markdown(seed)
        result = merge(base, ours, theirs)
        lines = set(text_lines(settled(result, "ours", "theirs")))
        old, our_lines, their_lines = (set(text_lines(data)) for data in (base, ours, theirs))
        unique = {line for line in our_lines | their_lines if len(line.split()[-1].strip(b"~")) >= 7}
        assert unique - old <= lines <= our_lines | their_lines, seed
        assert unique & our_lines & their_lines <= lines, seed

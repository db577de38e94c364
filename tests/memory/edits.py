"""Changes to a document in memory, and what must hold after any of them."""

from collections import Counter
from pathlib import PurePath

from markdown_it import MarkdownIt
from msgspec.structs import replace

from session_close.close.index import index_line
from session_close.markdown.document import Document
from session_close.markdown.splice import splice
from session_close.model.project import Project
from session_close.model.proposal import Change, Proposal, Source

AT = 1_776_081_600  # Apr 13, 2026
PARSER = MarkdownIt("commonmark").enable("table")


def place(path):
    return f"memory:{PurePath(path).name}"


def read(text, path="m.md", headings=None):
    return Document(path, text.encode() if isinstance(text, str) else text, headings or {}, place(path))


def add(section, text):
    def change(document):
        found = document.section(section)
        name = found.name if found else document.new_title(section)
        return Change(project="p", file=document.place, section=name, op="add", after=text)

    return change


def edit(op, target, after=None, **fields):
    """`target` is an item, or a part of its text."""

    def change(document):
        item = next(i for i in document.items if target in i.text) if isinstance(target, str) else target
        nested = tuple(child.text for child in document.nested(item))
        made = Change(project="p", file=document.place, section=item.section.name, op=op, after=after)
        return replace(made, before=item.text, target=item.id, nested=nested, **fields)

    return change


def changes(document, *makers):
    return [replace(make(document), n=n) for n, make in enumerate(makers, 1)]


def spliced(text, *makers, headings=None):
    document = read(text, headings=headings)
    data, conflicts = splice(document, changes(document, *makers), AT)
    assert not conflicts
    return data.decode() if isinstance(text, str) else data


def proposal(folder, made, name="p1"):
    project = Project("p", "shop", "", str(folder / "project_shop.md"), str(folder))
    return Proposal(
        id=name,
        created=AT,
        origin="caller",
        extractor="events",
        projects=(project,),
        changes=tuple(replace(change, source=Source(at=AT)) for change in made),
        index_lines=(index_line(project, read("", project.memory_file)),),
    )


def verbatim(document):
    """Code and table cells at any depth, as a full parser sees them."""
    tokens = PARSER.parse("".join(document.lines[document.body :]))
    code = [token.content.rstrip() for token in tokens if token.type in ("fence", "code_block")]
    return code + [tokens[n + 1].content for n, token in enumerate(tokens) if token.type in ("td_open", "th_open")]


def assert_only_these(document, made, data):
    """Every line that no change names is still there, byte for byte and in order, and little else is."""
    result = read(data)
    named = set()
    for change in made:
        if change.op != "add":
            line = document.by_id[change.target].line
            named |= set(range(line.start, line.stop if change.op == "retire" else line.end))
    if (status := document.section("status")) and status.heading:
        named.add(status.heading.start)
    kept = [line for n, line in enumerate(document.lines) if n not in named and line.strip()]
    rest = iter(result.lines)
    for line in kept:
        assert any(new == line or (line[-1] not in "\r\n" and new.rstrip("\r\n") == line) for new in rest), line
    additions = [change for change in made if change.op == "add"]
    assert sum(bool(line.strip()) for line in result.lines) <= len(kept) + len(named) + 3 * len(additions)
    if all(change.op != "retire" for change in made):
        assert not Counter(line for line in document.lines[:-1] if not line.strip(" \t\r\n")) - Counter(result.lines)
    assert verbatim(result) == verbatim(document)
    for change in additions:
        assert any(change.after in item.text for item in result.items if item.section.name == change.section)

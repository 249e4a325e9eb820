"""The manual's pages, taken apart into links, headings and examples."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

_NOT_RUN = re.compile(r"<!--\s*not run:(.*?)-->", re.DOTALL)


class Example(NamedTuple):
    place: str
    language: str
    text: str
    #: Why it is not run, from a `<!-- not run: ... -->` comment just above it.
    excuse: str

    @property
    def excused(self):
        """The starts of the commands that the excuse names. If it names none, it covers the block."""
        return tuple(re.findall(r"`([^`]+)`", self.excuse)) if self.language == "console" else ()

    def commands(self):
        """Each `$` line of a console block, with the lines of output that are shown under it."""
        _, *entries = re.split(r"^\$ ", self.text.replace("\\\n", ""), flags=re.MULTILINE)
        return [(command, shown) for command, *shown in map(str.splitlines, entries)]


def examples(page):
    tokens = _tokens(page)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "fence":
            excuse = _NOT_RUN.search(before.content) if before and before.type == "html_block" else None
            place = f"{page.name}:{token.map[0] + 1}"
            yield Example(place, token.info.strip(), token.content, excuse[1].strip() if excuse else "")


def links(page):
    inline = [child for token in _tokens(page) for child in token.children or ()]
    return [
        token.attrs.get("href") or token.attrs["src"]
        for token in inline
        if token.type in ("link_open", "image")
    ]


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = _tokens(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))

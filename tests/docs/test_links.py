"""Every link in the manual leads somewhere, and so does every page that the code names."""

from __future__ import annotations

import collections
import re
import tempfile
import unittest
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
DOCS = REPOSITORY / "docs"
FOLDERS = ("agent", "cli", "cmake", "common", "deploy", "docs", "examples", "proto", "scripts", "server", "tests")
SOURCES = sorted(path for path in [*REPOSITORY.glob("*.md"), *(p for f in FOLDERS for p in (REPOSITORY / f).rglob("*"))]
                 if path.is_file() and "__pycache__" not in path.parts)
PAGES = [path for path in SOURCES if path.suffix == ".md"]


def prose_of(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"))


def anchors_of(page: Path) -> set[str]:
    """The headings' anchors, as GitHub makes them. A repeated heading gets a number."""
    seen: collections.Counter[str] = collections.Counter()
    anchors = set()
    for heading in re.findall(r"(?m)^#+ (.*)", prose_of(page)):
        text = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def links_of(page: Path) -> list[str]:
    """The links to files of this repository."""
    text = re.sub(r"`[^`\n]*`", "", prose_of(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if not re.match(r"[a-z]+:", link)]


def target_of(link: str, page: Path) -> Path:
    path = link.partition("#")[0]
    return (page.parent / path).resolve() if path else page


def leads_somewhere(link: str, page: Path) -> bool:
    target, anchor = target_of(link, page), link.partition("#")[2]
    return target.exists() and (not anchor or anchor in anchors_of(target))


def broken_links(page: Path) -> list[str]:
    return [link for link in links_of(page) if not leads_somewhere(link, page)]


def pages_named_in(source: Path) -> list[str]:
    text = re.sub(r"https?://\S+", "", source.read_text("utf-8", "replace"))
    return re.findall(r"(?<![\w-])docs/[\w/-]+\.md(?:#[\w-]+)?", text)


class Links(unittest.TestCase):
    def test_a_missing_page_or_heading_is_found(self):
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder).resolve() / "page.md"
            page.write_text("# A `run`'s end\n# Twice\n# Twice\n```\n# Comment\n[code](no.md)\n```\n"
                            "[a](#a-runs-end) [b](page.md#twice-1) [c](https://example.org) `[d](no.md)`\n"
                            "[e](gone.md) [`f`](#gone) [g](page.md#comment)\n")
            self.assertEqual(broken_links(page), ["gone.md", "#gone", "page.md#comment"])

    def test_every_link_leads_to_a_file_and_its_heading(self):
        self.assertIn(DOCS / "guides/first-profile.md", PAGES)
        broken = [f"{page.relative_to(REPOSITORY)}: {link}" for page in PAGES for link in broken_links(page)]
        self.assertFalse(broken, "\n" + "\n".join(broken))

    def test_every_page_that_a_message_or_comment_names_exists(self):
        named = [(source, link) for source in SOURCES for link in pages_named_in(source)]
        self.assertIn((REPOSITORY / "server/pool/trino_options.cc", "docs/trino.md"), named)
        broken = [f"{source.relative_to(REPOSITORY)}: {link}" for source, link in named
                  if not leads_somewhere(link, REPOSITORY / "README.md")]
        self.assertFalse(broken, "\n" + "\n".join(broken))

    def test_the_index_lists_every_page(self):
        index = DOCS / "README.md"
        listed = {target_of(link, index) for link in links_of(index)}
        self.assertEqual([page for page in DOCS.rglob("*.md") if page not in listed], [index])

"""The pages of the manual and their fenced blocks. docs/development.md says how each is tested."""
import re

from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.M | re.S)


def blocks(page, *kinds):
    """The text of each block that opens with one of the kinds, such as "sh not-run"."""
    return [text for kind, text in BLOCK.findall(page.read_text(encoding="utf-8")) if kind in kinds]


def steps(page, *kinds):
    """Each command of such blocks, with the output that is shown for it, or None."""
    for kind, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        text = text.replace("\\\n", "")
        if kind in kinds and kind.startswith("console"):
            yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)
        elif kind in kinds:
            yield from ((line, None) for line in text.splitlines() if line)


def shows(shown, output):
    """A line of "..." stands for any lines, and "..." in a line for any part of that line."""
    pattern = "".join(r"(?:.*\n)*" if line == "..."
                      else ".*".join(map(re.escape, line.split("..."))) + " *\n"
                      for line in shown.splitlines())
    return re.fullmatch(pattern, output) is not None


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    """The file and the anchor of each link within the project."""
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", prose(page)):
        yield ((page.parent / path).resolve() if path else page), anchor

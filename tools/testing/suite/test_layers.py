# SPDX-License-Identifier: GPL-2.0
"""The rules of docs/architecture.md."""
import re

import pytest

from harness import ROOT

MAY_USE = {
    "base": set(),
    "perfdata": {"base"},
    "timeline": {"base", "perfdata"},
    "symbols": {"base", "perfdata"},
    "capture": {"base", "perfdata"},
    "profile": {"base", "perfdata", "timeline", "symbols"},
}


@pytest.mark.parametrize("layer", sorted(path.name for path in ROOT.glob("tools/lib/*/")))
def test_includes_point_one_way(layer):
    used = {folder for source in (ROOT / "tools/lib" / layer).rglob("*.[ch]")
            for folder in re.findall(r'#include "(\w+)/', source.read_text())}
    assert layer in used and used <= MAY_USE[layer] | {layer, "uapi"}


def test_links_in_the_docs_lead_somewhere():
    links = [(page, target) for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
             for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert len(links) > 20
    assert [link for link in links if not (link[0].parent / link[1]).exists()] == []

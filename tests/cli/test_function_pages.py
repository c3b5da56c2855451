"""`man FUNCTION` shows what the headers say of it, for every public function."""

import re
import subprocess

import pytest

from harness import BUILD, ROOT
from harness.process import program

pytestmark = pytest.mark.xdist_group("function_pages")

HEADERS = {
    str(path.relative_to(ROOT / "include")): path.read_text()
    for path in (ROOT / "include").rglob("*.h")
}


def words(text):
    return " ".join(re.findall(r"\w+", text))


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The text of each installed page of section 3, by its name."""
    prefix = tmp_path_factory.mktemp("manual")
    install = ["cmake", "--install", BUILD / "man", "--component", "dev", "--prefix", prefix]
    subprocess.run(install, check=True, capture_output=True)
    texts = {}
    for page in prefix.glob("share/man/man3/*.3"):
        groff = [program("groff"), "-man", "-ww", "-Tascii", "-P-cbou", page]
        done = subprocess.run(groff, capture_output=True, text=True, check=True)
        assert done.stderr == "" and re.search(r"holdfast \d+\.\d+", done.stdout)
        texts[page.stem] = done.stdout
    return texts


def section(page, title):
    return re.search(rf"^{title}\n(.*?)^\S", page, re.M | re.S)[1]


def test_the_pages_are_those_of_the_exported_and_inline_functions(pages):
    symbols = (ROOT / "tests/packaging/symbols.txt").read_text()
    exported = re.findall(r"^hf_\w+", symbols, re.M)
    inline = re.findall(r"^static inline [^(]*?(\w+)\(", "".join(HEADERS.values()), re.M)
    assert set(pages) == {"holdfast", *exported, *inline}


def test_each_page_has_its_functions_header_prototype_and_comment(pages):
    comment = r"^/\* ((?:[^*]|\*(?!/))*)\*/\n"
    commented = set()
    for header, text in HEADERS.items():
        pattern = rf"{comment}(?:HF_API|static inline) ([^(]*?(\w+)\([^)]*\))"
        for description, prototype, name in re.findall(pattern, text, re.M):
            commented.add(name)
            page = pages[name]
            assert re.match(rf" +{name} +- +\w+", section(page, "NAME"))
            assert f"#include <{header}>" in section(page, "SYNOPSIS")
            assert "".join(prototype.split()) in "".join(section(page, "SYNOPSIS").split())
            assert words(section(page, "DESCRIPTION")) == words(description)
            assert not re.search(r"\b(as above|functions below|calls below)\b", words(page))
    assert set(pages) - commented == {"holdfast"}, "each function needs a comment of its own"


@pytest.mark.parametrize(
    ("name", "title", "text"),
    [
        ("hf_lock", "DEFINITIONS", "int64_t max_hold_ms; /* renew no further than this"),
        ("hf_lock", "DEFINITIONS", "#define HF_FOREVER"),
        ("hf_lock", "DEFINITIONS", "Runs at most once for a hold"),
        ("hf_lock", "NOTES", "may be called from any thread"),
        ("hf_lock", "SEE ALSO", "hf_unlock(3)"),
        ("hf_task_take", "DEFINITIONS", "hf_cancel *cancel; } hf_task_options;"),
        ("hf_list_get", "NOTES", "-1 is the last element"),
        ("hf_record_put", "NOTES", "answers a lower one with HF_FENCED"),
    ],
)
def test_a_page_has_what_the_header_says_elsewhere(pages, name, title, text):
    assert text in " ".join(section(pages[name], title).split())

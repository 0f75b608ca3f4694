from askq.jobs.reuse.replaying import Replay
from tests.documents.library import Library, record

FILES = {"keys.md": "# Keys\nKeys are rotated yearly.", "logs.md": "Logs are kept 400 days."}


def test_the_fingerprint_follows_names_and_text_alone(library, tmp_path):
    first = library.index(FILES).fingerprint()
    moved = Library(tmp_path / "moved")
    moved.index({"logs.md": "older text"})
    assert moved.index(FILES | {"broken.pdf": "no"}).fingerprint() == first
    assert moved.index({"logs.md": "Logs are kept 401 days."}).fingerprint() != first
    (library.folder / "logs.md").rename(library.folder / "logs2.md")
    assert library.index().fingerprint() != first


async def test_only_calls_whose_passages_changed_are_different(library):
    library.index(FILES)
    calls = {
        "keys": await record(library.searcher, query="keys"),
        "logs": await record(library.searcher, query="logs"),
        "nothing": await record(library.searcher, query="badges"),
        "read": await record(library.reader, file="logs.md"),
        "missing": await record(library.reader, file="new.md"),
        "invalid": await record(library.reader, start=0),
        "other": ("{}", (await record(library.reader))[1].model_copy(update={"name": "other"})),
    }

    def different(files):
        replay = Replay(library.index(files))
        return {name for name, call in calls.items() if not replay.sees_the_same(*call)}

    assert different({"a.md": "Lunch is at noon."}) == set()
    assert different({"logs.md": "Logs are kept 30 days."}) == {"logs", "read"}
    assert different(FILES | {"new.md": "Badges are worn."}) == {"nothing", "missing"}
    assert "keys" in different({"keys.md": "# Old keys\nKeys are rotated yearly."})


async def test_the_same_passages_in_another_order_or_with_other_numbers_are_the_same(library):
    filler = {f"{n}.txt": "filler" for n in range(9)}
    library.index(filler | {"a.md": "# A\napple", "b.md": "# B\npear pear"})
    arguments, before = await record(library.searcher, query="apple pear")
    index = library.index({"a.md": "# New\nlunch\n# A\napple", "c.txt": "long " * 200})
    after = library.search("apple pear")
    assert before.content.startswith("[b.md") and "[a.md, A] passage 2" in after
    assert Replay(index).sees_the_same(arguments, before)
    swapped = "\n\n".join(before.content.split("\n\n")[::-1])
    assert Replay(index).sees_the_same(arguments, before.model_copy(update={"content": swapped}))


def test_ties_do_not_depend_on_the_order_of_indexing(library):
    for name in "gfedcba":
        index = library.index({f"x{name}.txt": "same words"})
    assert [each.file for each in index.search("words", 3)] == ["xa.txt", "xb.txt", "xc.txt"]

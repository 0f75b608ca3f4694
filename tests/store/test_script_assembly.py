"""Each script is given what it uses of the prelude, and little else."""

import re

import pytest

from askq.core.timing import TIMING
from askq.store.connection.scripts import PRELUDE, lua_files, scripts


def declared(source):
    lists = re.findall(r"\blocal (?:function )?(\w+(?:, \w+)*)", source)
    return set(", ".join(lists).split(", "))


def test_no_script_uses_a_definition_that_it_lacks_or_has_only_further_down():
    """Lua would say so only on the path that needs it."""
    prelude = TIMING.for_scripts() + "".join(lua_files()[f"prelude/{topic}"] for topic in PRELUDE)
    shared = declared("\n".join(re.findall("^local .*", prelude, re.M)))
    for name, (_, source) in scripts().items():
        known = set()
        for line in re.sub(r"'[^'\n]*'|--.*", "", source).splitlines():
            known |= declared(line)
            assert shared & set(re.findall(r"(?<!redis\.)\b\w+", line)) <= known, (name, line)


def test_script_is_given_what_it_uses_through_others_and_no_more():
    _, admit = scripts()["admit"]
    assert "announce" not in lua_files()["admit"]
    assert {"announce", "put_back"} & declared(admit) == {"announce"}


@pytest.mark.parametrize("given", [{}, {"format": 3, "more": 1}, {"formal": 3}])
async def test_script_is_refused_any_names_but_its_own(bench, given):
    with pytest.raises(TypeError, match=r"read.oldest_format takes \['format'\]"):
        bench.script("read.oldest_format", **given)


async def test_any_bytes_and_text_reach_a_script_and_whole_numbers_stay_whole(bench):
    fields = ["bytes", bytes(range(256)) * 300, "text", "Größe \ud800", "cap", 10**15, "less", -1]
    await bench.script("even_if_full", command=["HSET", "kept", *fields])
    assert bench.redis.hmget("kept", fields[::2]) == [
        fields[1],
        "Größe ?".encode(),
        b"%d" % 10**15,
        b"-1",
    ]

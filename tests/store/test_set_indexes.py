import random

from askq.jobs.document_sets import fill
from askq.store.set_indexes import SetIndexes

WORDS = [f"word{number}" for number in range(30)]


async def test_an_index_made_from_an_earlier_one_finds_what_a_new_one_does(store, tmp_path):
    chance, indexes, sent, seen = random.Random(0), SetIndexes(store.link), {}, []
    for version in range(8):
        for name in (f"{n}.txt" for n in chance.sample(range(20), 2 if version else 15)):
            sent[name] = tmp_path / name
            sent[name].write_text(" ".join(chance.choices(WORDS, k=chance.randint(5, 400))))
        del sent[chance.choice([*sent])]
        await fill(store, await store.documents.to_fill("ours"), sent, replaces=True)
        snapshot = (await store.documents.find("ours")).snapshot
        seen.append((await indexes.of(snapshot), await SetIndexes(store.link).of(snapshot)))
    for copied, new in seen:
        for query in (" ".join(chance.sample(WORDS, 3)) for _ in range(10)):
            assert copied.search(query, 5) == new.search(query, 5) != []

from .faults import QUICK_KINDS
from .storm import storm


def test_a_grid_survives_every_quick_kind_of_fault(tmp_path):
    dealt, wrong, figures = storm(
        tmp_path,
        questions=400,
        columns=True,
        concurrency=6,
        seed=1,
        kinds=QUICK_KINDS,
        binding_caps=1,
        rounds=1,
    )
    assert set(dealt) == set(QUICK_KINDS)
    assert wrong == dict.fromkeys(wrong, 0)
    assert figures["runs moved from a dead worker"] > 0
    assert figures["pauses at the cap"] == 1


def test_the_audit_fails_when_the_fence_is_broken(tmp_path):
    _, wrong, _ = storm(
        tmp_path,
        questions=200,
        concurrency=10,
        seed=1,
        kinds=["freeze"],
        binding_caps=0,
        rounds=1,
        break_fence=True,
    )
    assert wrong["steps recorded twice"] > 0

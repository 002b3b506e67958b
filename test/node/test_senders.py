import pytest

from sip_ros.node.senders import Senders
from sip_ros.service.batch import Unnamed


def identify(sequences, publishers, gids=None):
    senders = Senders(lambda: publishers)
    gids = gids or [None] * len(sequences)
    return [senders.identify(gid, number) for gid, number in zip(gids, sequences, strict=True)], senders.lost


def test_ids_tell_publishers_apart():
    assert identify([1, 1, 2, 5], 2, [b"a", b"b", b"a", b"b"]) == ([b"a", b"b", b"a", b"b"], 3)


@pytest.mark.parametrize(
    ("sequences", "lost"),
    [([4, 5, 8, 9], 2), ([1, 2, 1, 2, 3], 0), ([None, None], 0)],
    ids=["loss", "restart", "none"],
)
def test_a_sole_publisher_needs_no_name_and_its_gaps_are_losses(sequences, lost):
    assert identify(sequences, 1) == ([None] * len(sequences), lost)


@pytest.mark.parametrize("sequences", [[900, 5, 901, 6], [5, 900, 901, 6], [1, 1, 2, 2], [None, None]])
def test_among_several_nothing_is_guessed(sequences):
    assert identify(sequences, 2) == ([Unnamed(number or 0) for number in sequences], 0)


def test_a_publisher_that_joins_or_leaves_is_no_loss():
    count = 1
    senders = Senders(lambda: count)
    senders.identify(None, 5)
    count = 2
    assert [senders.identify(None, number) for number in (900, 6)] == [Unnamed(900), Unnamed(6)]
    senders.recount(count := 1)
    assert (senders.identify(None, 901), senders.lost) == (None, 0)


def test_without_numbers_an_overflow_and_skipped_steps_count_once():
    senders = Senders(lambda: 1)
    senders.leave_out(1)
    assert senders.lost == 1
    senders.skip(150)
    assert senders.lost == 150
    several = Senders(lambda: 2)
    several.skip(150)
    assert several.lost == 0

"""The terminal's list of hesitations."""

from sip_ros.cli.bag_options import joined


def test_the_action_is_repeated_only_if_it_differs():
    knew = "Waiting. If it knew the lane was clear (70% likely), it would go."
    assert joined("Waiting for 2 s.", knew) == f"Waiting for 2 s. {knew.removeprefix('Waiting. ')}"
    assert joined("Waiting and edging for 2 s.", knew) == f"Waiting and edging for 2 s. {knew}"

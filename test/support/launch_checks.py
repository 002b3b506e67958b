"""What explainer.launch.py must bring about, for its launch_testing test and for that test's plain twin."""

from ros_beliefs import belief, topic
from ros_peer import Peer

ARGUMENTS = {"namespace": "car", "autostart": "false", "use_sim_time": "true", "log_level": "warn"}


def check_explainer(domain):
    with Peer(domain, "/car/explainer") as peer:
        peer.feed("/car" + topic("a"), belief("a"))
        assert peer.state() == "unconfigured"
        assert peer.change_state("configure")
        assert peer.change_state("activate")
        peer.until(lambda: peer.display.questions() and "use_sim_time is set" in peer.status.message)

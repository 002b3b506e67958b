# What one POMDP believes now, feature by feature: as values, marginals or particles.
# An observed feature that is left out is as at the start. A hidden one follows the model's typical joint.

std_msgs/Header header    # when the belief held (zero: on arrival), and the frame of the anchors
string instance           # unique among the live POMDPs. Empty: the topic's name
string model              # the name of the model in the tables
string model_hash         # as `sip-ros check` prints it. Empty: unchecked
FeatureBelief[] features  # in any order
float32[] weights         # one per particle; they need not sum to 1. Empty: all the same
float64[] probabilities   # one per joint value of the hidden features, the first varying slowest. Empty: not given

uint64 step       # counts decisions from 1, so that a repeat or a gap shows. 0: every message is a step
string action     # the name of the action chosen at this belief
bool binding      # this instance is the one that decides what the vehicle does
Anchor[] anchors  # at most one per feature, in any order

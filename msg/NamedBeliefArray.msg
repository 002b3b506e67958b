# Every live POMDP of one planner. An instance that is absent has ended.

std_msgs/Header header  # stands in for the stamp and the frame of a belief that has none
NamedBelief[] beliefs   # one without an instance is named after the topic and its place in this list

# One cycle of a planner that scores plans against each road user's modes. It needs no tables.
# A plan's value is its base plus one term for each road user. Each is explained as the instance PLANNER/NAME.

std_msgs/Header header  # when the predictions held (zero: on arrival), and the frame of the anchors
string planner          # unique among the planners. Empty: "plans"
float64[] base          # one per plan
RoadUser[] users

string[] plans     # their names, the same from cycle to cycle. Empty: numbered
bool costs         # lower values are better
float64[] caution  # one per plan, for holds: such as 2 to stop, 1 to creep, 0 to go. Empty: not given
float64 scale      # the share at which a "?" is fully opaque. 0: from what is at stake between the plans

uint64 step       # counts cycles from 1, so that a repeat or a gap shows. 0: every message is a step
string action     # the name of the plan that was chosen
bool binding      # this planner is the one that decides what the vehicle does
Anchor[] anchors  # where the road users are: `feature` is the name of one

# Why the vehicle is held, from all the live instances together.

std_msgs/Header header   # the time of the tick
string action            # the binding instance's, or else the most cautious that is named. Empty: unknown
string cause             # empty: it is not held
                         # no_input: an instance that was acting has no usable belief
                         # planner: no model asks for so much caution
                         # doubt: knowing more would have a fair chance of releasing it
                         # belief: it is held by what it believes

string[] acting          # the instances that take part in the decision
string[] holders         # those whose models ask for at least the vehicle's caution
string[] overruled       # those that ask for more
string[] silent          # those that were acting, and have no usable belief

float64 release          # the chance that knowing everything would release the vehicle
VehicleShare[] shares    # they sum to the release
VehicleFact[] facts      # doubt: the fewest that would release it. belief: those that hold it
string text

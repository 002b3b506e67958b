# What one road user may do, and what each of those modes adds to the value of each plan.

string name        # the same from cycle to cycle, such as "car 7"
string[] modes     # worded to follow "was", such as "cutting in". Empty: numbered
float64[] chances  # one per mode, summing to 1
float64[] values   # one per mode and plan, the mode varying slowest

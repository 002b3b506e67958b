# What one road user does in each scenario: a label, or a number such as its speed.

string name        # the same from cycle to cycle, such as "car 7"
string[] labels    # worded to follow "was", such as "cutting in". Empty: the values are numbers
float64[] values   # one per scenario: the number, or the place of its label, from 0

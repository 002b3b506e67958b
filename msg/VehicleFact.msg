# A feature's value, and the chance that the instance's belief gives it.

string instance
string feature
string value
float64 chance

# One feature's share of the chance that knowing would release the vehicle.

string instance
string feature
float64 share

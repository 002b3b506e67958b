# What is believed of one feature. Give one of `value`, `probabilities` and `particles`.
# A number is a measurement if the feature has bins, and the value itself if its values are numbers.
# Otherwise it is the place of a value in the model, from 0.

string name              # the feature's name in the model
string value             # it is certain: a value's name, or a number such as "3.7"
float32[] probabilities  # its marginal: a weight for each value, in the model's order
float32[] particles      # its number in each particle

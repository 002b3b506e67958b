# What one POMDP is unsure about, and what that costs. No number is ever NaN.
# Unless `status` is OK or CANNOT_TELL, the arrays, `action` and the sentences are empty and the results are zero.

uint8 OK=0              # explained; if every opacity is zero, nothing is worth knowing
uint8 STALE=1           # no recent belief
uint8 UNKNOWN_MODEL=2   # no tables of that name are loaded
uint8 WRONG_HASH=3      # the tables were built from another version of the model
uint8 INVALID_BELIEF=4  # the message cannot be used
uint8 CONFLICT=5        # two publishers use this instance id
uint8 MISSED_STEP=6     # a learned policy needs every step, and one did not arrive
uint8 CANNOT_TELL=7     # explained, with no "?", but the error is too large to say that nothing is worth knowing

std_msgs/Header header  # the belief's stamp and frame
string instance
string model
string model_hash       # of the tables that answered
string probe            # ks:K, ge:LAMBDA or my:K
uint64 step             # the belief's
uint8 status
string status_text      # one sentence

string action           # the best action, by the tables
string planner_action   # the belief's. Empty: not given
bool action_differs     # the planner's action is worse than the best by more than the error
bool binding            # the belief's

# One entry per hidden feature.
string[] features
float64[] shares         # value of information, in units of reward
float64[] opacity        # of the "?", from 0 to 1
float64[] influence      # influence of information on the planner's actions over the window, in bits
string[] likely_actions  # the action that knowing the feature would most likely lead to

# In units of reward.
float64 value       # of the belief
float64 total       # the sum of the shares
float64 ceiling     # what seeing everything for ever would be worth
float64 error       # the estimated error of a share, at this belief
float64 policy_gap  # what an imported policy's action loses here, against the best one

# The window behind `influence`.
uint32 influence_steps     # steps counted, each once
uint32 influence_missed    # steps known to be missing
float64 influence_seconds  # from the first of them to the last

# Sentences. One that has nothing to say is empty.
string if_it_knew  # "Waiting. If it knew the far lane was clear (70% likely), it would go."
string together    # features that matter only together
string because     # "It has been creeping for 3 s because it is unsure whether the far lane is clear."
string why         # why this action and not the best one that moves otherwise

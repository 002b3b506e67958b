"""Every constant that steers a build, with its reason. Judge a change by benchmarks/{hard,large,precompute}.py."""

from sip_ros.solve.pomdp.trials import Exploration

# The precision that is aimed at by default: the finest of these.
OF_SCALE = 0.02  # of the opacity scale: an opacity is then right to what the eye can tell
OF_SPAN = 5e-4  # of the span of the rewards: half of what the reference values allow
OF_STEP = 0.25  # of a step's cost, with no discount: a coarser plan might as well wait for ever
BASE_ERROR = 0.4  # the part of it that the base may use up; the levels add the rest
ROUGH = 4  # times the precision: a base with more error is not worth learning again in every level

# Parts of the time limit.
BASE_TIME = 0.5  # it gets more where the levels will be quick
LEVEL_SECONDS, LEAST_BASE_TIME = (
    1.2,
    0.3,
)  # a short limit must still fit `why` and a round: hurried, that is of no use
NEAR_TIME = 0.4  # once it has passed an audit, the error of slow levels is the larger, and they get the rest
AUDIT_TIME = HOLDOUT_TIME = 0.05  # each measures an unfinished base; a longer one would hardly move the error
REASON_TIME = FINISH_TIME = 0.04  # for `why`, and for the opacity scales
STORING, STORING_TIME = 4, 0.15  # backups per vector of the base that storing it is worth, and its most time
BRIEF_SECONDS = 2.0  # a build that needs no more is never refused, as no one waits for it
WORK, WORK_TIME = 1e8, 0.05  # instructions per second of the limit, and their time. A count never varies

# Beliefs to train and test on.
VAST = 64  # hidden states of one home: past this, random beliefs cover nothing, so runs from the start lead
PER_RUN = 8  # beliefs taken from one run, since neighbours teach the same
POWERS = (0.5, 1, 1, 2, 3)  # of exponential variables: 1 is uniform on the simplex, and more crowds its faces
RIDGE_DEPTH = 3  # halvings toward a ridge, since a third vector may win where two tie
STRAYING = Exploration(wander=0.5, peek=0.6, informed=0.3, patience=2.0)  # as a probe or a tracker may lead
OBEYING = Exploration(wander=0.0, peek=0.0, informed=0.0, patience=4.0)  # as the vehicle drives
ROAMING = Exploration(wander=0.3, peek=0.3, informed=0.1, patience=0.5)  # short runs from all over
FOLLOWING = Exploration(wander=0.1, peek=0.05, informed=0.6, patience=2.0)  # where not all can be covered
BRIEF = Exploration(wander=0.5, peek=0.3, informed=0.1, patience=0.1)  # where the root is what is tested

# The base, and its three checks.
ROOTS = 256  # at least: a first batch runs from each about once
PER_ROOT = 6  # backups, after which fresh roots teach more
AIMED = 5  # times the precision: with a smaller error, the scale need not be estimated again
AUDITED, FEWEST_AUDITED = 192, 32  # beliefs: the 97th percentile then rests on six of them, or on the worst
HELD_OUT = 96  # beliefs: few enough that a twentieth of the time mends them
HOLE = 2  # times the precision: a gain at one belief that shows a missing plan
PER_PAIR, PER_HOME = 48, 128  # backups that must find no hole, since ridges grow with the pairs of states
VAST_BACKUPS, VAST_WORK = 16384, 4  # in a batch that mends a vast model's holes, and its most times `WORK`
RARE = 0.01  # of them may find holes, as the error covers only 97% of beliefs
DEEP, RAREST = 0.1 / OF_SCALE, 4e-4  # times the precision: a tenth of the scale; and how many may find that
WORTH_KEEPING = 1 / 16  # of the precision: such gains close more holes in a second than coarser or finer ones
FINAL_AIM = 1024  # beliefs: from 128, the precision varies by a quarter, and a vast model's work by double
TRIES = 4  # each mends the holes that it finds; after so many, more ordinary work is the quicker way
SEARCHED = 4  # the worst audited beliefs, from which the far search starts too
SEARCH_AFTER = 2**16  # backups: a base that never passes its audit is searched all the same
DETOUR_TRIES, LONGEST_DETOUR = 2, 64  # each step of a detour is tried until the bound there has decayed
AGAIN = 4  # a later search goes on from the first one's bound, with this many times fewer steps
CLOSED = 4  # times the precision: a plan that gains less moves no share by a tenth of the scale

# The levels.
FEWEST_TRAINED, CONVINCING = 64, 512  # beliefs in a round: fewer than the second cannot show a rare error
AMPLE = 4096  # levels that can afford so many in a first round are not slow
CHECKED = 10  # subsets that are tested, of those that there was no time to back up
PRESSED = 8  # times fewer beliefs in the first round, after a base that ran out of time
PATIENCE = 16  # see `Effort`. The stored base gets six times that, since every subset reads it
THOROUGH = 3  # once Q is finished, the value is tested this many times as long; else narrow plans are missed
SLACK, BASE_SLACK = 0.005, 0.0005  # see `Effort`: it saves a twentieth to a tenth of the vectors
VISITS = 4.0  # see `Effort`: on a vast model, most of a belief's many blocks hold next to none of it
LOOSE_Q = (
    2.0  # see `Effort`: on a vast model it saves a sixth of the bytes, and is still within the precision
)
GRAIN = 0.25  # of the tolerance, see `Effort`: on a vast model it saves a third of the file
WITNESS_WORK = 3  # times `WORK`, for a vast base's Q at its own witnesses: a fortieth of the time or so
SUBSETS_PER_FACE = 16  # the stored base meets more revealed beliefs the more subsets read it
PIECES = 8  # of one level, for the cores. It is fixed, since it sets the order of sums
SHARED_ENTRIES = 2**17  # of training beliefs, from which those pieces repay their threads
SLIGHT = 1e-6  # a block with less of a belief's mass learns nothing from it

# `why`.
REASON_WORK = (
    0.2  # of `WORK`: on the crosswalk, its plans then lose a third of the precision at driven beliefs
)
FEWEST_NODES = 8  # per home, for which it may take all of `WORK`
USUAL_WORK = 1e8  # whatever the limit: a tenth of a second
LEAST_WORK, MOST_WORK = 1e9, 1e11  # so that small models always get it, and no limit makes it take minutes
DRAWN, JUDGES = (
    4096,
    8192,
)  # beliefs as witnesses, and to rank vectors: with fewer, its value left the tables'
SETTLED = 1e-4  # of a chance: finer than any sentence shows
PLANNED_STEPS = 100  # of the evaluation, which may take three times that before it is given up

# Room, so that a build fits in a few GB.
MAX_PLACES = 10**8  # subsets × states
VECTOR_BYTES, POOL_BYTES, REASON_BYTES = 2**31, 2**28, 2**27
WHOLE_BYTES = 2**26  # past this for a vector per action and block, the levels fall back on the base
POOL_ENTRIES = 2**22  # of beliefs that are drawn at once
UNLIMITED = 2**15  # vectors per block

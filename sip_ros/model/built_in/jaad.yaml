# A pedestrian beside the road, seen from an approaching vehicle.
#
# Fitted to real people: the numbers of `motion`, `intent`, `looking` and `occlusion`, from the behaviour labels of
# JAAD's training split (Rasouli, Kotseruba and Tsotsos, "Are They Going to Cross?", ICCV Workshops 2017;
# github.com/ykotseruba/JAAD, MIT licence). Its clips were chosen for their crossings, so the start is not a street's.
# Invented: `ego`, `cleared`, both sensors and the rewards. JAAD's labels say nothing of those.
name: jaad
discount: 0.97
step_seconds: 0.5
actions: [stop, edge, go]
caution: {stop: 2, edge: 1, go: 0}
doing: {stop: waiting, edge: edging forward, go: going}

features:
  ego:
    label: the vehicle
    values: [approach, crossing, done]
    says: {approach: approaching, crossing: at the crossing, done: past}
    observed: true
    start: approach
    next:
      - {when: {ego: approach, action: go}, then: crossing}
      - {when: {ego: approach, action: edge}, then: {approach: 0.6, crossing: 0.4}}
      - {when: {ego: crossing, action: go}, then: done}
      - {then: same}
  cleared:  # JAAD's "crossing" lasts from kerb to kerb, or until the clip ends; the vehicle needs only its own lane
    label: the lane
    values: [no, yes]
    says: {no: not yet crossed, yes: crossed}
    observed: true
    start: no
    next:
      - {when: {cleared: no, motion: crossing}, then: {no: 0.85, yes: 0.15}}
      - {then: same}
  occlusion:
    label: the view of the pedestrian
    values: [none, part, full]
    says: {none: clear, part: partly blocked, full: blocked}
    observed: true
    start: {none: 0.658, part: 0.155, full: 0.187}
    next:
      - {when: {occlusion: none}, then: {none: 0.9434, part: 0.036, full: 0.0206}}
      - {when: {occlusion: part}, then: {none: 0.33, part: 0.522, full: 0.148}}
      - {when: {occlusion: full}, then: {none: 0.221, part: 0.202, full: 0.577}}
  intent:
    label: the pedestrian's intent
    values: [cross, stay, passing]
    says: {cross: to cross, stay: to wait, passing: to walk on}
    start: {cross: 0.765, stay: 0.131, passing: 0.104}
    next: same
  motion:
    label: the pedestrian
    values: [standing, walking, crossing]
    says: {standing: standing still, walking: walking beside the road, crossing: in the road}
    start:
      - {when: {intent: cross}, then: {standing: 0.189, walking: 0.386, crossing: 0.425}}
      - {when: {intent: stay}, then: {standing: 0.6918, walking: 0.221, crossing: 0.0872}}
      - {when: {intent: passing}, then: {standing: 0.4734, walking: 0.445, crossing: 0.0816}}
    next:
      - {when: {intent: cross, motion: standing, looking: yes}, then: {standing: 0.7131, walking: 0.0439, crossing: 0.243}}
      - {when: {intent: cross, motion: standing}, then: {standing: 0.8682, walking: 0.0604, crossing: 0.0714}}
      - {when: {intent: cross, motion: walking, looking: yes}, then: {standing: 0.0536, walking: 0.7774, crossing: 0.169}}
      - {when: {intent: cross, motion: walking}, then: {standing: 0.0175, walking: 0.8645, crossing: 0.118}}
      - {when: {intent: cross, motion: crossing}, then: {standing: 0.00233, walking: 0.0207, crossing: 0.97697}}
      - {when: {motion: standing}, then: {standing: 0.9592, walking: 0.0301, crossing: 0.0107}}
      - {when: {motion: walking}, then: {standing: 0.0394, walking: 0.95286, crossing: 0.00774}}
      - {when: {motion: crossing}, then: {standing: 0.0875, walking: 0.113, crossing: 0.7995}}
  looking:
    label: the pedestrian's gaze
    values: [no, yes]
    says: {no: elsewhere, yes: on the vehicle}
    start:
      - {when: {motion: crossing}, then: {no: 0.874, yes: 0.126}}
      - {when: {intent: passing}, then: {no: 0.9, yes: 0.1}}
      - {then: {no: 0.659, yes: 0.341}}
    next:
      - {when: {looking: no, next motion: crossing}, then: {no: 0.9662, yes: 0.0338}}
      - {when: {looking: no, intent: passing}, then: {no: 0.9368, yes: 0.0632}}
      - {when: {looking: no, next motion: standing}, then: {no: 0.807, yes: 0.193}}
      - {when: {looking: no, next motion: walking}, then: {no: 0.892, yes: 0.108}}
      - {when: {intent: cross, next motion: crossing}, then: {no: 0.505, yes: 0.495}}
      - {when: {intent: cross, next motion: walking}, then: {no: 0.372, yes: 0.628}}
      - {when: {intent: passing}, then: {no: 0.28, yes: 0.72}}
      - {then: {no: 0.152, yes: 0.848}}

sensors:
  see_motion:
    values: [standing, walking, crossing]
    reads:
      - {when: {occlusion: none}, then: {same as motion: 0.85, uniform: 0.15}}
      - {when: {occlusion: part}, then: {same as motion: 0.55, uniform: 0.45}}
      - {then: uniform}
  see_looking:
    values: [no, yes]
    reads:
      - {when: {occlusion: none}, then: {same as looking: 0.7, uniform: 0.3}}
      - {when: {occlusion: part}, then: {same as looking: 0.3, uniform: 0.7}}
      - {then: uniform}

rewards:
  time:
    - {when: {ego: {not: done}}, value: -1, says: losing time}
  conflict:
    - {when: {ego: crossing, action: go, cleared: no, motion: crossing}, value: -100, says: cutting across the pedestrian}
  courtesy:
    - {when: {ego: crossing, action: go, cleared: no, motion: {not: crossing}, intent: cross}, value: -15, says: failing to give way}
    - {when: {ego: approach, action: go, cleared: no, motion: crossing}, value: -4, says: crowding the pedestrian}
    - {when: {ego: crossing, action: edge}, value: -0.3, says: creeping at the crossing}
# Fitted by sip-ros fit to 324 tracks (4,230 rows) of jaad_train.csv, with a prior of 5.
